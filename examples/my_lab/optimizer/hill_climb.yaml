# Random changes, kept unless the return falls.
_target_: hill_climb.HillClimb
iterations: 20
step_size: 0.3
