# @package _global_
# protocol=paper for the network: one-step returns, plain exploration, and the last weights.
optimizer:
  return_steps: 1
  max_repeat: 1
  validation_episodes: 0
