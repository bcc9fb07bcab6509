# How far the Grover agent amplifies.
base: [policy=grover]
objective:
  validation.area: maximize
space:
  policy.max_iterations: {type: int, low: 1, high: 6}
  policy.exploration: {type: float, low: 0.05, high: 0.95}
  optimizer.discount: {type: float, low: 0.8, high: 0.99}
