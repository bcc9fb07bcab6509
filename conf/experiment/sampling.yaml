# @package _global_
# Warm Boltzmann machines' return against reads, sweeps, beta and the transverse field.
defaults:
  - override /env: grid_5x4
  - override /hydra/launcher: joblib

# Every run has the same number of episodes and keeps its last weights, so that no lucky one is picked.
optimizer:
  iterations: 100
  validation_episodes: 0

evaluation:
  episodes: 100
  points: 10
  pictures: false

experiment:
  runs:
    - policy=rbm backend.reads=1,2,4,16 optimizer=ddqn seed=range(10)
    - policy=rbm policy.beta=0.1,0.3,4 optimizer=ddqn seed=range(10)
    - policy=qbm backend.sweeps=1,2,6 optimizer=ddqn seed=range(10)
    - policy=qbm policy.transverse_field=0.1,3,10 optimizer=ddqn seed=range(10)
