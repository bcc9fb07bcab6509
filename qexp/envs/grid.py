"""A grid world as a task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from qexp.core.arrays import Data
from qexp.core.component import Settings, Share, Whole
from qexp.core.errors import InputError
from qexp.core.files import read_typed_text
from qexp.core.notices import warn
from qexp.envs.foreign_maps import Legend
from qexp.envs.grid_map import PENALTY, parse_map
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
    symbols: dict[Literal["free", "start", "goal", "wall", "penalty"], str] | None = None
    start: tuple[Whole, Whole] | None = None
    goal: tuple[Whole, Whole] | None = None

    def __post_init__(self) -> None:
        if self.path is None and self.layout is None:
            raise InputError("env=grid needs a map. Add env.path=my_map.txt to the command.")
        text = (
            read_typed_text(Path(self.path).expanduser())
            if self.path
            else "\n".join(self.layout or [])
        )
        legend = Legend(dict(self.symbols or {}), self.start, self.goal)  # type: ignore[arg-type]
        # The map replaces what it was read from, so that the run folder needs no other file.
        self.layout = parse_map(text, self.path or "env.layout", legend)
        self.path = self.symbols = self.start = self.goal = None
        self._take_own_kwargs()

    def _take_own_kwargs(self) -> None:
        """Arguments that are also keys move there, or those keys would do nothing ever after."""
        for key, usual in (("p", 1), ("penalties", True), ("max_steps", None), ("layout", None)):
            if key in self.kwargs:
                value = self.kwargs.pop(key)
                if getattr(self, key) not in (usual, value):
                    warn(f"env.{key} has no effect here: env.kwargs.{key} overrules it.")
                setattr(self, key, value)
        for event in vars(self.rewards):
            if f"{event}_reward" in self.kwargs:
                setattr(self.rewards, event, self.kwargs.pop(f"{event}_reward"))

    def arguments(self) -> Data:
        rewards = {f"{event}_reward": value for event, value in vars(self.rewards).items()}
        world = {"layout": self.layout, "p": self.p, "penalties": self.penalties}
        return world | rewards | self.kwargs

    def idle_keys(self) -> dict[str, str]:
        bare = PENALTY not in "".join(self.layout or [])
        keys = ("penalties", "rewards.penalty") if bare else ()
        return super().idle_keys() | dict.fromkeys(keys, "the map has no penalty")
