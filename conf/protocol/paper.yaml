# @package _global_
# The settings of the policy's own paper.
when:
  policy=rbm,dbm,qbm:
    defaults:
      - shared/paper_machine@_global_
  policy=grover:  # the marked action becomes certain
    defaults:
      - shared/plain_td@_global_
      - _self_
    policy:
      max_iterations: 1
      exploration: 0
  policy=dqn:  # one-step returns, plain exploration, and the last weights
    optimizer:
      return_steps: 1
      max_repeat: 1
      validation_episodes: 0
  policy=table:  # the yardstick, which the grid paper lacks
    defaults:
      - shared/plain_td@_global_
  otherwise:  # the rule-system paper's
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
