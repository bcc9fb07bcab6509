# @package _global_
# Balance a pole on a cart for 500 steps.
defaults:
  - shared/task@env

env:
  id: CartPole-v1
  solved: 499
  features: [cart position, cart velocity, pole angle, pole angular velocity]
  ranges: [[-2.4, 2.4], [-2, 2], [-0.21, 0.21], [-2, 2]]
  actions: [push left, push right]

evaluation:
  episodes: 100  # each takes 500 steps
