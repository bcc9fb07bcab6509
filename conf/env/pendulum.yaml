# @package _global_
# Swing a pendulum up and hold it, with a continuous torque.
defaults:
  - shared/task@env

env:
  id: Pendulum-v1
  solved: ${.shipped.solved}
  shipped: {id: Pendulum-v1, solved: -165}
  features: [cos angle, sin angle, angular velocity]
  actions: [torque]

tuned:
  qrbs: {max_rules: 8, sharp: {max_rules: 3, max_conditions: 2}}
  chc: {sharp: {polish_episodes: 64, polish_doublings: 2, lifetime: 300}}
  learned: {qubits: 2}
  search:
    iterations: 1500
    episodes: 256
    racing: 16
    validation_episodes: 4096
    margin: 0.1
    sharp: {slack: 0.25, parsimony: 0.05}
  bins: {bins: [8, 8, 12]}
  td: {min_rate: 0.05}
  ddqn: {iterations: 200, reward_scale: 0.01, validation_episodes: 300}
  cmaes: {iterations: 3000, episodes: 32, validation_episodes: 4096}
  vqc: {qubits: 3}
  ppo:
    iterations: 400
    discount: 0.97
    entropy: 0.01
    validation_episodes: 1000
    validate_every: 40
    margin: 0.15

when:
  # Over millions of steps, ppo needs a larger network to reach the threshold.
  policy=mlp:
    when:
      optimizer=ppo:
        when:
          budget.env_steps=null,1000001..: {policy: {hidden: [32, 32]}}
