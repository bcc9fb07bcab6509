# @package _global_
# Projective simulation: the classical counterpart of `amplified`.
defaults:
  - override /encoding: ${state_encoding}
  - override /optimizer: episodic

policy:
  _target_: qexp.policies.projective.Projective
  gain: 2  # added to the weight of each move of a rewarded episode; weights start at 1
