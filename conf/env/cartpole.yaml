# @package _global_
# Balance a pole on a cart for 500 steps.
defaults:
  - shared/task@env

env:
  id: CartPole-v1
  solved: ${.shipped.solved}
  shipped: {id: CartPole-v1, solved: 499}
  features: [cart position, cart velocity, pole angle, pole angular velocity]
  ranges: [[-2.4, 2.4], [-2, 2], [-0.21, 0.21], [-2, 2]]
  actions: [push left, push right]

evaluation:
  episodes: 100  # each takes 500 steps

tuned:
  bins: {bins: [1, 3, 8, 8]}
  qrbs: {max_rules: 4, sharp: {max_rules: 1, max_conditions: 1}}
  search:
    iterations: 300
    episodes: 256
    racing: 16
    # Enough to see a policy that drops the pole once in a few thousand episodes.
    validation_episodes: 32768
    target: 500
  cmaes: {episodes: 32, validation_episodes: 32768, target: 500}
  td: {min_rate: 0.05}
  warm_ddqn: {iterations: 400, learning_rate: 0.005, target_every: 40}
  # A validation that could confirm 499 would take more steps than all of the learning.
  ppo: {iterations: 48, validation_episodes: 0}
