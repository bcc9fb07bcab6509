# @package _global_
# A table for each walker, which ignores the others: the baseline for env.agents.
defaults:
  - override /encoding: ${state_encoding}
  - override /optimizer: td

policy:
  _target_: qexp.policies.independent.Independent
