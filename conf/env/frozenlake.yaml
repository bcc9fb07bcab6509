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
  solved: 1
  actions: [left, down, right, up]
