# @package _global_
# The grid paper's smallest map.
defaults:
  - grid

env:
  layout:
    - ".S.."
    - ".W.P"
    - "...G"
