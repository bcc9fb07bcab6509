# @package _global_
# protocol=paper for the restricted machine.
defaults:
  - /protocol/shared/paper_machine@_global_
