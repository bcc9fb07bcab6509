# @package _global_
# Land on a pad, with a throttle for the main engine and one for the side ones (needs the box2d extra).
defaults:
  - shared/task@env

env:
  id: LunarLanderContinuous-v3
  solved: ${.shipped.solved}
  shipped: {id: LunarLanderContinuous-v3, solved: 200}
  features: [x, height, x velocity, y velocity, angle, angular velocity, left leg, right leg]
  ranges: [[-1, 1], [-0.5, 1.5], [-1, 1], [-1, 1], [-1, 1], [-1, 1], [0, 1], [0, 1]]
  actions: [main engine, side engines]

evaluation:
  episodes: 200

tuned:
  qrbs: {sharp: {max_rules: 3}}
  search: {population: 24, episodes: 4, validation_episodes: 64}
  chc:
    sharp:
      polish: 96
      polish_every: 4
      polish_episodes: 4
      polish_steps: 400  # or most of the time goes to landers that hover
