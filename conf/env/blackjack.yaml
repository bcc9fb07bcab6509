# @package _global_
# Stick or hit against a dealer.
defaults:
  - shared/task@env
  - override /state_encoding: onehot

env:
  id: Blackjack-v1
  solved: -0.05
  features: [sum, dealer card, usable ace]
  actions: [stick, hit]

evaluation:
  episodes: 10000  # a game is short, and its result is noisy
