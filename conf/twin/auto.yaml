# Train in the env's known table or compiled copy where it has one, and else in Gymnasium.
_target_: qexp.twins.choice.Automatic
