# @package _global_
# The grid paper's open problems: growing maps, sequences of moves, and several walkers.
defaults:
  - override /hydra/launcher: joblib

evaluation:
  episodes: 200
  points: 25
  pictures: false

experiment:
  runs:
    # Whole episodes, since an agent that may set its state needs no help to find the goal.
    - env=grid_20x20 policy=table,grover curriculum=none,growing optimizer.experience=episodes
      budget.env_steps=30000 seed=range(10)
    - env=grid_20x20 policy=table optimizer.return_steps=3 optimizer.experience=episodes
      budget.env_steps=30000 seed=range(10)
    - env=grid_20x20 policy=grover policy.horizon=2,3 optimizer.experience=episodes
      budget.env_steps=30000 seed=range(10)
    - env=grid_8x10 policy=table optimizer.return_steps=1,2,3 budget.env_steps=1500 seed=range(10)
    - env=grid_8x10 policy=grover policy.horizon=1,2,3 budget.env_steps=1500 seed=range(10)
    - env=grid_5x4 env.p=0.8 env.agents=2 policy=table,independent budget.env_steps=100000
      seed=range(10)
