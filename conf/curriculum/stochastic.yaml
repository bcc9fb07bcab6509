# On a grid: walls only, then penalties, then half the slip, then all of it (set env.p).
defaults:
  - shared/four_stages@_here_

_target_: qexp.curricula.base.Curriculum
