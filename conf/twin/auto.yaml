# Train in the env's transition model or compiled copy where it has one, and else in Gymnasium.
_target_: qexp.twins.choice.Automatic
