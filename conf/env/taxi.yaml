# @package _global_
# Fetch a passenger and drive to their destination.
defaults:
  - shared/task@env
  - override /state_encoding: onehot
  - override /vector_encoding: onehot

env:
  id: Taxi-v4
  solved: ${.shipped.solved}
  shipped: {id: Taxi-v4, solved: 7}  # Gymnasium's threshold of 8 is above the optimum
  digits: {row: 5, column: 5, passenger: 5, destination: 4}
  actions: [south, north, east, west, pick up, drop off]

tuned:
  qrbs: {max_rules: 62, new_conditions: 20}
  search:
    iterations: 150000
    population: 24
    episodes: 1024
    exploring_starts: true
    size_cost: 0.9
    drift: true
    sharp: {iterations: 200000, size_cost: 0.04}
  chc: {refine: 1, mutation: 1}
