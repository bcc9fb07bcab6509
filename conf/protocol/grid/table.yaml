# @package _global_
# protocol=paper for the yardstick, which that paper lacks.
defaults:
  - /protocol/shared/plain_td@_global_
