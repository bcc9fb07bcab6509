# @package _global_
# Trains rules and a variational circuit exactly, and then asks what survives shots and noise.
# It needs the ibm extra, for a snapshot of a device.
defaults:
  - override /env: frozenlake
  - override /hydra/launcher: joblib

evaluation:
  episodes: 100
  pictures: false

experiment:
  runs:
    - policy=qrbs,vqc seed=range(5)
  evaluations:
    - backend=aer_shots evaluation.episodes=30 backend.shots=1,4,16,64
    - backend=aer_noisy evaluation.episodes=30 backend.shots=16 backend.gate_error=0.003,0.03,0.1
    - backend=aer_noisy backend.device=fake_guadalupe backend.shots=16
      backend.mitigation=none,readout,zne
  # Fine-tuning under the device's noise.
  continuations:
    - policy=qrbs backend=aer_noisy backend.device=fake_guadalupe backend.shots=16
      optimizer.population=10 optimizer.iterations=10
    - policy=vqc backend=aer_noisy backend.device=fake_guadalupe backend.shots=16
      optimizer=cmaes optimizer.sigma=0.05 optimizer.population=8 optimizer.iterations=10
      optimizer.validation_episodes=40
