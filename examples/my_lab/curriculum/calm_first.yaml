# The corridor without wind, until the learner does well or half the time is up.
_target_: good_enough.GoodEnough
mark: 15
stages:
  - {at: 0, env: {kwargs: {wind: 0}}}
  - {at: 0.5}
