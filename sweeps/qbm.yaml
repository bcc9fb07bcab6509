# A quantum Boltzmann machine's field, replicas and reads.
base: [policy=qbm, optimizer.iterations=1500, evaluation.points=20]
objective:
  validation.area: maximize
seeds: 2
space:
  policy.transverse_field: {type: float, low: 0.05, high: 2, log: true}
  policy.replicas: {type: int, low: 2, high: 10}
  backend.reads: {type: int, low: 2, high: 32, log: true}
  optimizer.rate: {type: float, low: 0.05, high: 1, log: true}
