# @package _global_
# The 4x4 lake, where two moves in three slip.
defaults:
  - frozenlake

env:
  kwargs:
    is_slippery: true
  solved: 0.7
