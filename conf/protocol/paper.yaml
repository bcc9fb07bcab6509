# @package _global_
# The settings of the policy's own paper.
# These are the rule-system paper's, and those of the grid paper's agents are in grid/.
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
