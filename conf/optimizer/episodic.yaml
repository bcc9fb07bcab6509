# Reinforces the episodes that reach the reward threshold. An iteration is one ordinary episode.
_target_: qexp.optimizers.episodic.Episodic
iterations: 100000
learnt: 0.5  # the probability of a rewarded episode at which a solved run stops
early_stop: true
