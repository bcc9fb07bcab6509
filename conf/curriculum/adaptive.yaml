# The stages of `stochastic`, each left as soon as progress levels off.
defaults:
  - shared/four_stages@_here_

_target_: qexp.curricula.adaptive.Adaptive
