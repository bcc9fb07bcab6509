# @package _global_
# A small neural network, for any kind of action.
defaults:
  - _self_
  - optional /tuned/mlp@policy: ${env}
  - override /encoding: ${vector_encoding}
  - override /optimizer: cmaes

policy:
  _target_: qexp.policies.mlp.Perceptron
  hidden: [16]  # units per layer; []: a linear policy
  activation: tanh  # or relu

when:
  # Gradients learn from every step, where a search learns only from whole episodes.
  twin=auto,none:
    when:
      steps=few: {choose: {optimizer: ppo}}
  optimizer=sac:
    policy: {hidden: [64, 64], activation: relu}
