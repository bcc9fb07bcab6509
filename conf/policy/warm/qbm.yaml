# @package _global_
# policy=qbm under ddqn.
defaults:
  - /policy/shared/warm@policy
  - _self_
  - optional /tuned/warm@policy: ${env}
  - override /encoding: factored
  - override /backend: neal

policy:
  hidden: [24]  # units per layer
  transverse_field: 1
  replicas: 3
