# @package _global_
# Swing a two-link pendulum above a line.
defaults:
  - shared/task@env

env:
  id: Acrobot-v1
  solved: ${.shipped.solved}
  shipped: {id: Acrobot-v1, solved: -80}
  features: [cos angle 1, sin angle 1, cos angle 2, sin angle 2, velocity 1, velocity 2]
  ranges: [[-1, 1], [-1, 1], [-1, 1], [-1, 1], [-6, 6], [-12, 12]]
  actions: [negative torque, no torque, positive torque]

tuned:
  bins: {bins: [2, 2, 2, 2, 4, 4]}
  qrbs: {max_rules: 6, sharp: {max_rules: 4, max_conditions: 2}}
  sharp: {terms: 6}
  chc: {sharp: {lifetime: 400, polish: 160, polish_episodes: 128}}
  search:
    iterations: 3000
    episodes: 256
    racing: 16
    validation_episodes: 8192
    margin: 0.07
    sharp: {iterations: 6000, margin: 0.13}
  td: {min_rate: 0.05}
  ddqn: {exploration: 0.08, train_every: 4, max_repeat: 8}
  vqc: {input_scale: 3}
  ppo: {iterations: 300, entropy: 0.005, validation_episodes: 1000, validate_every: 30, margin: 0.2}
