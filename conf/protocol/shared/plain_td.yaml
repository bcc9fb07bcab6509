# @package _global_
# One state-action pair per iteration, with a rate that does not fall with its visits.
optimizer:
  rate_half_life: 1e9
  discount: 0.9
