# @package _global_
# Answer 12 bits with the right 40: far too many actions to list.
defaults:
  - shared/task@env

env:
  _target_: qexp.envs.large_action_task.LargeActionTask
  id: qexp/LargeAction-v0
  state_bits: 12
  action_bits: 40
  keys: 13  # random states, each with the action that is right for the states nearest to it
  task_seed: ${seed}  # draws the keys, so each seed has a task of its own

evaluation:
  validation_episodes: 100

tuned:
  ppo: {iterations: 97, envs: 16, discount: 0, entropy: 0.01, validation_episodes: 0}
  warm: {hidden: [48], hidden_bias: -2, state_scale: 1, action_scale: 0.6, action_rate: 0.3}
  warm_ddqn:
    iterations: 60000
    learning_rate: 0.02
    reward_scale: 0.25
    discount: 0
    batch: 64
    train_every: 4
    replay: 20000
    epsilon: 0.25
    exploration: 0.2
    validate_every: 4000
    validation_episodes: 500
