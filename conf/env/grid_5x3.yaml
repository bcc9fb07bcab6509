# @package _global_
# The grid paper's map for tuning.
defaults:
  - grid

env:
  layout:
    - "G...."
    - "..W.."
    - "..P.S"
