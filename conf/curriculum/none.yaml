# The final task from the start.
_target_: qexp.curricula.base.Curriculum
stages:
  - at: 0
