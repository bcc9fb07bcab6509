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

tuned:
  qrbs: {sharp: {max_rules: 3}}
  search: {iterations: 330, population: 24, episodes: 2, validation_episodes: 16}
  chc:
    sharp:
      polish: 200
      polish_every: 4
      polish_episodes: 1
      polish_steps: 250  # or standing still would beat every first hop
      polish_doublings: 2
