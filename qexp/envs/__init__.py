"""Tasks: Gymnasium environments with what qexp knows about them."""

import gymnasium

GRID_ID = "qexp/Grid-v0"
gymnasium.register(GRID_ID, entry_point="qexp.envs.grid_world:GridWorld")
