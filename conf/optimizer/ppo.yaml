# Proximal policy optimization, for policies with gradients.
defaults:
  - shared/on_policy@_here_
  - _self_
  - optional /tuned/ppo@_here_: ${env}

_target_: qexp.optimizers.ppo.PPO
iterations: 100
envs: 64  # episodes that are played side by side
steps: 64  # in each of them, per iteration
clip: 0.2  # how far an action's probability may move in one iteration, as a share
trace: 0.95  # the GAE lambda; 1: plain returns
validate_every: 10  # iterations

when:
  # Real steps are few, so batches are small and episodes are followed for longer.
  size=real:
    when:
      twin=auto,none:
        envs: 16
        trace: 0.98
        learning_rate: 0.002
        entropy: 0.01
        final_temperature: 0.1
        critic: [64, 64]
        critic_rate: 0.002
        validate_every: 30
