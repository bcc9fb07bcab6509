# @package _global_
# Balance a pole on a cart, with a continuous force (needs the mujoco extra).
defaults:
  - shared/task@env

env:
  id: InvertedPendulum-v5
  solved: ${.shipped.solved}
  shipped: {id: InvertedPendulum-v5, solved: 950}
  features: [position, angle, velocity, angular velocity]
  actions: [force]

evaluation:
  episodes: 50
