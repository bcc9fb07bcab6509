# backend=neal for warm machines, which need more reads and mix in fewer sweeps.
defaults:
  - /backend/neal@_here_
  - _self_

reads: 16
sweeps: 6
