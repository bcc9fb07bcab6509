# @package _global_
# A Boltzmann machine in a transverse field, sampled as coupled replicas.
defaults:
  - shared/boltzmann@policy
  - override /encoding: ${state_encoding}
  - override /optimizer: td
  - override /backend: neal

policy:
  _target_: qexp.policies.boltzmann.QuantumBoltzmannMachine
  hidden: [16]  # units per layer
  transverse_field: 0.5
  replicas: 5
