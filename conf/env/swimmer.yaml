# @package _global_
# Swim forward by bending two joints (needs the mujoco extra).
defaults:
  - shared/task@env

env:
  id: Swimmer-v5
  solved: ${.shipped.solved}
  shipped: {id: Swimmer-v5, solved: 360}
  features: [heading, front angle, rear angle, x velocity, y velocity, turning, front spin, rear spin]
  actions: [front, rear]

evaluation:
  episodes: 30
