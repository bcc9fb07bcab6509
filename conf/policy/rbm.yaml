# @package _global_
# A restricted Boltzmann machine.
defaults:
  - shared/boltzmann@policy
  - override /encoding: ${state_encoding}
  - override /optimizer: td
  - override /backend: neal

policy:
  _target_: qexp.policies.boltzmann.BoltzmannMachine
  hidden: [32]
