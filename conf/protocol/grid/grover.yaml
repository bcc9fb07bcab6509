# @package _global_
# protocol=paper for the Grover agent, whose marked action becomes certain.
defaults:
  - /protocol/shared/plain_td@_global_
  - _self_

policy:
  max_iterations: 1
  exploration: 0
