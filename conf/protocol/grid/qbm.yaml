# @package _global_
# protocol=paper for the replica-stacked machine.
defaults:
  - /protocol/shared/paper_machine@_global_
