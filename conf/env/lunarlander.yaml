# @package _global_
# Land on a pad (needs the box2d extra).
defaults:
  - shared/task@env

env:
  id: LunarLander-v3
  solved: 200
  features: [x, height, x velocity, y velocity, angle, angular velocity, left leg, right leg]
  ranges: [[-1, 1], [-0.5, 1.5], [-1, 1], [-1, 1], [-1, 1], [-1, 1], [0, 1], [0, 1]]
  actions: [coast, left engine, main engine, right engine]

evaluation:
  episodes: 200
