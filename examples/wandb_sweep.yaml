# A sweep that W&B's server steers. With qexp on the PATH:
#   wandb sweep examples/wandb_sweep.yaml
#   wandb agent ENTITY/PROJECT/SWEEP_ID
program: qexp
command: ["${program}", "${args}"]
method: bayes
run_cap: 20
metric:
  name: validation/area  # the mean of the learning curve; the test episodes must not choose
  goal: maximize
parameters:
  env: {value: mountaincar}
  optimizer.iterations: {value: 100}
  optimizer.early_stop: {value: false}
  seed: {value: 100}
  optimizer.population: {values: [20, 50, 100]}
  optimizer.divergence: {min: 0.1, max: 0.6}
