# @package _global_
# At what error rate does each depth of circuit fail, and does it help to train under that noise?
# Each is trained without noise and then tested at each rate, and also trained at each rate.
defaults:
  - override /env: cartpole
  - override /hydra/launcher: joblib

evaluation:
  episodes: 50
  points: 10
  pictures: false

experiment:
  runs:
    - policy=vqc policy.layers=1,3,6 backend=exact seed=range(10)
    - policy=vqc policy.layers=1,3,6 backend=density backend.gate_error=0.01,0.03,0.1,0.2,0.4,0.7
      seed=range(10)
  evaluations:
    - backend=density backend.gate_error=0.01,0.03,0.1,0.2,0.4,0.7
  evaluations_of: backend=exact
