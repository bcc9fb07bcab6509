# @package _global_
# Walk along a cliff to the goal.
defaults:
  - shared/task@env
  - shared/by_search@_global_
  - override /state_encoding: onehot
  - override /vector_encoding: onehot

env:
  id: CliffWalking-v1
  max_steps: 100
  solved: ${.shipped.solved}
  shipped: {id: CliffWalking-v1, max_steps: 100, solved: -13}
  digits: {row: 4, column: 12}
  actions: [up, right, down, left]

tuned:
  search: {episodes: 1, validation_episodes: 1}
