# @package _global_
# The rule-system paper's encoding, CHC settings and stopping rule.
defaults:
  - override /encoding: angle

policy:
  conditions: null

optimizer:
  iterations: 1000
  population: 50
  elite_copies: 5
  divergence: 0.5
  mutation: 0
  patience: 0
  fitness: sampled
  common_seeds: false
  racing: 0
  validation_episodes: 0
  target: null
  margin: 0
  explore: false
  prune: false
