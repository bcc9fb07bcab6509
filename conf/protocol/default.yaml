# @package _global_
# The settings tuned for qexp.
defaults:
  - shared/why_chosen@_global_
  - shared/default_budget@_global_
