# The grid paper's search: every combination, by fidelity on the 5x3 map over five runs.
# The paper does not publish its candidate values, so these are ours.
base: [env=grid_5x3, policy=qbm, optimizer.iterations=1000, evaluation.points=10]
objective:
  validation.fidelity: maximize
sampler: grid
pruner: none
trials: 32
seeds: 5
space:
  policy.hidden: {type: choice, choices: [[16], [8, 8]]}
  policy.replicas: {type: choice, choices: [2, 5]}
  backend.reads: {type: choice, choices: [4, 16]}
  optimizer.rate: {type: choice, choices: [0.3, 1]}
  optimizer.discount: {type: choice, choices: [0.8, 0.95]}
