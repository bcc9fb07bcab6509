# @package _global_
# Stick or hit against a dealer.
defaults:
  - shared/task@env
  - override /state_encoding: onehot

env:
  id: Blackjack-v1
  solved: ${.shipped.solved}
  shipped: {id: Blackjack-v1, solved: -0.05}
  features: [sum, dealer card, usable ace]
  actions: [stick, hit]

evaluation:
  episodes: 10000  # a game is short, and its result is noisy

tuned:
  boltzmann: {reward_scale: 200}
  search:
    iterations: 3000
    episodes: 20000
    validation_episodes: 200000
    margin: 0
    sharp: {target: -0.047}  # above the reward threshold, since better rules take only a moment longer
  cmaes: {episodes: 10000, validation_episodes: 200000, margin: 0}
  td: {discount: 1, rate_half_life: 1, min_rate: 0, epsilon: 0.3}
  ddqn:
    iterations: 20000
    reward_scale: 1
    return_steps: 1
    max_repeat: 1
    validate_every: 200
    validation_episodes: 100000
    margin: 0.003
