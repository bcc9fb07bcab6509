# @package _global_
# The grid paper's eight settings, with table and the adaptive curriculum beside them.
defaults:
  - override /hydra/launcher: joblib

experiment:
  runs:
    # Figures 2 to 5: direct learning against a curriculum.
    - env=grid_5x3,grid_4x3 policy=rbm,grover,table,dqn curriculum=none,penalties seed=range(10)
    # Figures 6 and 7: with and without slip.
    - env=grid_8x10 env.p=1,0.8 policy=rbm,grover,table,dqn seed=range(10)
    # Figures 8 and 9: slip, with and without a curriculum.
    - env=grid_5x4 env.p=0.8 policy=rbm,grover,table,dqn curriculum=none,stochastic,adaptive seed=range(10)
