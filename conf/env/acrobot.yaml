# @package _global_
# Swing a two-link pendulum above a line.
defaults:
  - shared/task@env

env:
  id: Acrobot-v1
  solved: -80
  features: [cos angle 1, sin angle 1, cos angle 2, sin angle 2, velocity 1, velocity 2]
  ranges: [[-1, 1], [-1, 1], [-1, 1], [-1, 1], [-6, 6], [-12, 12]]
  actions: [negative torque, no torque, positive torque]
