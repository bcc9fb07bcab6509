# Train in the real Gymnasium env, whatever faster way there is.
_target_: qexp.twins.choice.NoTwin
