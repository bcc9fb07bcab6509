# @package _global_
# Cross a 4x4 lake that is not slippery.
defaults:
  - shared/task@env
  - override /state_encoding: onehot
  - override /vector_encoding: onehot

env:
  id: FrozenLake-v1
  kwargs:
    is_slippery: false
  solved: ${.shipped.solved}
  shipped: {id: FrozenLake-v1, kwargs: {is_slippery: false}, solved: 1}
  actions: [left, down, right, up]

tuned:
  qrbs: {max_rules: 6}
  boltzmann: {reward_scale: 200}
  search: {iterations: 1000}
  ddqn: {iterations: 1000, exploration: 0.8, reward_scale: 1, discount: 0.9, return_steps: 1}
