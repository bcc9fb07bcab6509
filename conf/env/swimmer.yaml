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

tuned:
  qrbs: {sharp: {max_rules: 1}}
  # Episodes are long and much alike, so a few say enough.
  search: {iterations: 80, population: 24, episodes: 1, validation_episodes: 12}
  chc: {sharp: {polish_every: 4, polish_episodes: 1}}
