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
  refine: 0
  patience: 0
  fitness: sampled
  common_seeds: false
  redraw_every: 0
  racing: 0
  validation_episodes: 0
  target: null
  margin: 0
  explore: false
  exploring_starts: false
  size_cost: 0
  drift: false
  prune: false
