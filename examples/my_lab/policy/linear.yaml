# @package _global_
# A score per action that is linear in the features.
defaults:
  - override /encoding: raw
  - override /optimizer: hill_climb

policy:
  _target_: linear.Linear
  first_scale: 0.1
