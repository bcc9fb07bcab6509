# Random search, as a control for chc.
defaults:
  - shared/search@_here_
  - _self_

_target_: qexp.optimizers.random.RandomSearch
