# @package _global_
# Trains rule systems exactly, then plots their return against shots and against gate noise.
experiment:
  runs:
    - env=frozenlake,mountaincar encoding=sharp,learned
  evaluations:
    - backend=aer_shots evaluation.episodes=10 backend.shots=1,4,16,64,256,1024
    - backend=aer_noisy evaluation.episodes=10 backend.shots=256 backend.readout_error=0 backend.gate_error=0,0.003,0.01,0.03,0.1,0.3
