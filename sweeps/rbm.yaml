# A restricted Boltzmann machine that learns soon and stays there.
base: [policy=rbm, optimizer.iterations=1500, evaluation.points=20]
objective:
  validation.area: maximize
seeds: 2
space:
  policy.hidden: {type: choice, choices: [[8], [16], [32]]}
  policy.state_scale: {type: float, low: 0.3, high: 30, log: true}
  policy.action_scale: {type: float, low: 3, high: 300, log: true}
  optimizer.rate: {type: float, low: 0.05, high: 1, log: true}
  optimizer.discount: {type: float, low: 0.8, high: 0.99}
