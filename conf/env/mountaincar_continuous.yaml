# @package _global_
# Swing a weak car up a hill, with a continuous push that costs fuel.
defaults:
  - shared/task@env
  - shared/by_search@_global_

env:
  id: MountainCarContinuous-v0
  solved: ${.shipped.solved}
  shipped: {id: MountainCarContinuous-v0, solved: 90}
  features: [position, velocity]
  actions: [push]

evaluation:
  episodes: 200

tuned:
  learned: {qubits: 2}
  bins: {bins: [16, 16]}
  td: {min_rate: 0.05}
  ddqn: {iterations: 200, exploration: 0.15, train_every: 4, max_repeat: 40}
