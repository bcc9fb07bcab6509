# @package _global_
# The grid paper's open problems: growing maps, sequences of moves, and several walkers.
defaults:
  - override /hydra/launcher: joblib

evaluation:
  episodes: 20
  points: 40
  pictures: false

experiment:
  runs:
    # A growing map against the whole one: from whole episodes, and where the state may be set.
    - env=grid_20x20 policy=table curriculum=none,growing optimizer.experience=episodes
      budget.env_steps=250000 seed=range(10)
    - env=grid_20x20 policy=table,grover curriculum=none,growing budget.env_steps=80000
      seed=range(10)
    # Several moves against one.
    - env=grid_20x20 policy=grover policy.horizon=2 budget.env_steps=80000 seed=range(10)
    - env=grid_8x10 policy=table optimizer.return_steps=1,2,3 budget.env_steps=6000 seed=range(10)
    - env=grid_8x10 policy=grover policy.horizon=1,2,3 budget.env_steps=6000 seed=range(10)
    # Walkers who learn together against walkers who each learn alone.
    - env=grid_5x4 env.p=0.8 env.agents=2 policy=table,independent budget.env_steps=100000
      seed=range(10)
