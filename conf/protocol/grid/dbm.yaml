# @package _global_
# protocol=paper for the deep machine.
defaults:
  - /protocol/shared/paper_machine@_global_
