# On a grid, the penalties appear at half time.
_target_: qexp.curricula.base.Curriculum
stages:  # `at` is a share of the iterations, and `env` and `optimizer` change their keys
  - {at: 0, env: {penalties: false}}
  - {at: 0.5}
