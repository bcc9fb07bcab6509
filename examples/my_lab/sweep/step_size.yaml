# The hill climber's step.
base: [env=corridor, policy=linear]
objective:
  validation.area: maximize
trials: 10
space:
  optimizer.step_size: {type: float, low: 0.01, high: 3, log: true}
