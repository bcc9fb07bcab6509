# @package _global_
# Swing a weak car up a hill.
defaults:
  - shared/task@env
  - shared/by_search@_global_

env:
  id: MountainCar-v0
  solved: ${.shipped.solved}
  shipped: {id: MountainCar-v0, solved: -110}
  features: [position, velocity]
  actions: [push left, coast, push right]

tuned:
  learned: {qubits: 2}
  bins: {bins: [16, 16]}
  qrbs: {max_rules: 8, sharp: {max_rules: 3, max_conditions: 2}}
  chc: {sharp: {polish_episodes: 64, lifetime: 100}}
  search: {iterations: 3000, episodes: 256, racing: 16, validation_episodes: 4096}
  cmaes: {iterations: 1000, episodes: 64, validation_episodes: 4096}
  td: {min_rate: 0.05}
  ddqn: {exploration: 0.15, train_every: 4, max_repeat: 40}
