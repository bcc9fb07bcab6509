# @package _global_
# Every family of policy on three envs, with equal budgets of env steps, on 10 seeds.
# Each has its default settings, except that none stops early, reads the model or sets the state.
defaults:
  - override /hydra/launcher: joblib

evaluation:
  episodes: 200
  points: 25
  pictures: false

budget:
  env_steps: 30000

experiment:
  runs:
    - env=cartpole,frozenlake_slippery policy=qrbs twin=none,learned
      optimizer.early_stop=false seed=range(10)
    # These rules choose among the same three torques as dqn, with a search that suits a choice.
    - env=pendulum policy=qrbs policy.conclusions=levels policy.max_rules=6 optimizer.slack=1
      optimizer.parsimony=0.25 optimizer.lifetime=0 optimizer.polish_doublings=0 twin=none,learned
      optimizer.early_stop=false seed=range(10)
    - env=pendulum policy=vqc,mlp optimizer=sac seed=range(10)
    - env=cartpole,frozenlake_slippery,pendulum policy=vqc,mlp optimizer=ppo
      optimizer.early_stop=false seed=range(10)
    - env=cartpole,frozenlake_slippery,pendulum policy=dqn optimizer.early_stop=false seed=range(10)
    - env=cartpole,frozenlake_slippery policy=rbm optimizer=ddqn backend=exact
      optimizer.early_stop=false seed=range(10)
    - env=cartpole,frozenlake_slippery policy=table,grover optimizer.experience=episodes
      seed=range(10)
    - env=cartpole,frozenlake_slippery policy=tree seed=range(10)
