# @package _global_
# Fetch a passenger and drive to their destination.
defaults:
  - shared/task@env
  - override /state_encoding: onehot
  - override /vector_encoding: onehot

env:
  id: Taxi-v4
  solved: 7  # Gymnasium's threshold of 8 is above the optimum
  digits: {row: 5, column: 5, passenger: 5, destination: 4}
  actions: [south, north, east, west, pick up, drop off]
