# @package _global_
# policy=rbm under ddqn.
defaults:
  - /policy/shared/warm@policy
  - _self_
  - optional /tuned/warm@policy: ${env}
  - override /encoding: factored
  - override /backend: neal

policy:
  hidden: [32]  # units per layer
