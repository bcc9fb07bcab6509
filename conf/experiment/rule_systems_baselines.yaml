# @package _global_
# Its classical baselines: a DDQN teacher, and a CART tree from it, for 10 seeds.
defaults:
  - override /hydra/launcher: joblib

experiment:
  runs:
    - policy=tree env=frozenlake,blackjack,cartpole,mountaincar,acrobot seed=range(10)
