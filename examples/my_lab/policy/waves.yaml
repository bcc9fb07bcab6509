# @package _global_
# A weighted sum of sine waves of the features, as a chain of models.
defaults:
  - override /encoding: raw
  - override /optimizer: ppo

policy:
  _target_: waves.Waves
  waves: 16
