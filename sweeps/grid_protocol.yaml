# The grid paper's search for its own machine: every combination, by fidelity on the 5x3 map.
# The paper does not publish its candidate values, so these are ours.
base: [env=grid_5x3, protocol=paper, policy=rbm, optimizer.iterations=3000, evaluation.points=10]
objective:
  validation.fidelity: maximize
sampler: grid
pruner: none
trials: 24
seeds: 5
space:
  policy.hidden: {type: choice, choices: [[8], [32]]}
  policy.action_scale: {type: choice, choices: [0.1, 1]}
  optimizer.rate: {type: choice, choices: [0.001, 0.003, 0.01]}
  optimizer.discount: {type: choice, choices: [0.8, 0.9]}
