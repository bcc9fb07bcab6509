# @package _global_
# Swing a weak car up a hill.
defaults:
  - shared/task@env

env:
  id: MountainCar-v0
  solved: -110
  features: [position, velocity]
  actions: [push left, coast, push right]
