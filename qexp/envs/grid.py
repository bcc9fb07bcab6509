"""A grid world as a task."""

from dataclasses import dataclass
from pathlib import Path

from qexp.core.arrays import Data
from qexp.core.component import Settings, Share
from qexp.core.errors import InputError
from qexp.core.files import read_typed_text
from qexp.envs.grid_map import parse_map
from qexp.envs.task import Task


@dataclass(kw_only=True, eq=False)
class Rewards(Settings):
    """What a step onto each kind of cell pays."""

    goal: float
    penalty: float
    step: float


@dataclass(kw_only=True, eq=False)
class Grid(Task):
    """A map, with its slip and rewards."""

    path: str | None
    layout: list[str] | None
    p: Share
    penalties: bool
    rewards: Rewards

    def __post_init__(self) -> None:
        if self.path is not None:
            # The map replaces its path, so that the run folder needs no other file.
            self.layout = parse_map(read_typed_text(Path(self.path).expanduser()), self.path)
            self.path = None
        elif self.layout is None:
            raise InputError("env=grid needs a map. Add env.path=my_map.txt to the command.")
        else:
            self.layout = parse_map("\n".join(self.layout), "env.layout")

    def arguments(self) -> Data:
        rewards = {f"{event}_reward": value for event, value in vars(self.rewards).items()}
        world = {"layout": self.layout, "p": self.p, "penalties": self.penalties}
        return world | rewards | {"max_steps": self.max_steps} | self.kwargs
