# @package _global_
# policy=dbm under ddqn.
defaults:
  - /policy/shared/warm@policy
  - _self_
  - optional /tuned/warm@policy: ${env}
  - override /encoding: factored
  - override /backend: neal

policy:
  hidden: [28, 4]  # units per layer
