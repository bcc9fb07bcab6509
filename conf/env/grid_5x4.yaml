# @package _global_
# The grid paper's map with a risky shortcut.
defaults:
  - grid

env:
  layout:
    - ".S..P"
    - "..P.P"
    - ".WWG."
    - "....."
