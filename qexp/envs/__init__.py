"""Tasks: Gymnasium environments with what qexp knows about them.

Importing this registers `qexp/Grid-v0`, which takes a `layout`, the shipped maps, and
`qexp/LargeAction-v0`.
"""

import gymnasium
import yaml

from qexp.core.locations import CONF

_ENTRY_POINT = "qexp.envs.shipped.walkers:make_grid"
gymnasium.register("qexp/Grid-v0", _ENTRY_POINT)
for _path in sorted(CONF.glob("env/grid_*.yaml")):
    gymnasium.register(
        f"qexp/Grid{_path.stem.removeprefix('grid_')}-v0",
        _ENTRY_POINT,
        kwargs={"layout": yaml.safe_load(_path.read_bytes())["env"]["layout"]},
    )
gymnasium.register("qexp/Table-v0", "qexp.envs.tables.task:OneRow", max_episode_steps=1)
gymnasium.register(
    "qexp/LargeAction-v0", "qexp.envs.shipped.large_action:LargeAction", max_episode_steps=1
)
