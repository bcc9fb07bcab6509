# backend=sqa for warm machines, which need more reads.
defaults:
  - /backend/sqa@_here_
  - _self_

reads: 16
