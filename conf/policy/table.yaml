# @package _global_
# Plain Q-learning, as a baseline.
defaults:
  - override /encoding: ${state_encoding}
  - override /optimizer: td

policy:
  _target_: qexp.policies.table.Table
