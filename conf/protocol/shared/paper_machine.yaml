# @package _global_
# The grid paper's Boltzmann machine. sweep=grid_protocol chose the values that it does not give.
defaults:
  - /protocol/shared/plain_td@_global_
  - _self_
  - override /optimizer: td

policy:
  units: spin
  wiring: layered
  step: plain
  state_scale: 0.1
  hidden: [32]
  action_scale: 1
  coupling_scale: 0.1
  reward_scale: 0.02
  batch: 1

optimizer:
  rate: 0.001
