# @package _global_
# The rule-system paper's own protocol: 5 envs, 30 seeds.
defaults:
  - override /hydra/launcher: joblib

experiment:
  runs:
    - protocol=paper env=frozenlake,blackjack,cartpole,mountaincar,acrobot seed=range(30)
