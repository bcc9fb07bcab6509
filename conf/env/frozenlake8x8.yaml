# @package _global_
# A slippery 8x8 lake.
defaults:
  - frozenlake_slippery

env:
  id: FrozenLake8x8-v1
  shipped: {id: FrozenLake8x8-v1, solved: 0.85}

tuned:
  qrbs: {max_rules: 16}
