# @package _global_
# The 4x4 lake, where two moves in three slip.
defaults:
  - frozenlake

env:
  kwargs:
    is_slippery: true
  shipped: {kwargs: {is_slippery: true}, solved: 0.7}

tuned:
  qrbs: null  # not those of the firm lake
  search: {iterations: 3000, episodes: 1024, validation_episodes: 16384}
  cmaes: {episodes: 256, validation_episodes: 16384}
  ddqn: null  # not those of the firm lake
