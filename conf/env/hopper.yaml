# @package _global_
# Hop forward on one leg with three joints (needs the mujoco extra).
defaults:
  - shared/task@env

env:
  id: Hopper-v5
  solved: ${.shipped.solved}
  shipped: {id: Hopper-v5, solved: 3800}
  features: [height, lean, thigh angle, leg angle, foot angle, x velocity, z velocity, lean spin,
    thigh spin, leg spin, foot spin]
  actions: [thigh, leg, foot]

evaluation:
  episodes: 50
