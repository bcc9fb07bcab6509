"""A labelled table as a Gymnasium env, and as a task."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from pydantic import BeforeValidator, Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Whole
from qexp.core.errors import InputError
from qexp.core.notices import warn
from qexp.core.seeds import Stream, generator
from qexp.envs.simulation import Simulation
from qexp.envs.space import Space
from qexp.envs.tables.loading import Loaded, Reading, load
from qexp.envs.tables.rows import Rows
from qexp.envs.task import Task

Part = Annotated[float, Field(gt=0, le=0.4)]
Names = Annotated[list[str], BeforeValidator(lambda x: x if isinstance(x, list) else [x])]


class OneRow(gymnasium.Env[Array, int]):
    """Shows a row, and pays 1 for its label. Without a seed, the row is a training one."""

    def __init__(self, reading: Reading) -> None:
        loaded = load(reading)
        self._rows, bounds = loaded.rows, [(f.low, f.high) for f in loaded.space.features]
        low, high = np.array(bounds).T
        self.observation_space = spaces.Box(low, np.nextafter(high, np.inf), dtype=np.float64)
        self.action_space: Any = spaces.Discrete(len(loaded.space.actions))

    def reset(self, *, seed: int | None = None, options: Data | None = None) -> tuple[Array, Data]:
        super().reset(seed=seed)
        number = 4 * self.np_random.integers(2**29) if seed is None else seed
        self._row = int(self._rows.index(np.array(number)))
        return self._rows.features[self._row].copy(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, Data]:
        right = action == self._rows.labels[self._row]
        return self._rows.features[self._row].copy(), float(right), True, False, {}


@dataclass(kw_only=True, eq=False)
class LabelledTable(Task):
    """A CSV file, one of whose columns is to be predicted from the others."""

    path: str | None
    label: str | None
    ignore: Names
    categorical: Names
    decimal: Literal["point", "comma"] | None
    validation_share: Part
    test_share: Part
    split_seed: Whole

    def __post_init__(self) -> None:
        if not self.path:
            raise InputError("env=csv needs a table. Add env.path=my_table.csv env.label=COLUMN.")
        # Absolute, so that the run can be resumed and evaluated from anywhere.
        self.path = str(Path(self.path).expanduser().absolute())

    @property
    def _reading(self) -> Reading:
        ignore, categorical = tuple(self.ignore), tuple(self.categorical)
        mark = self.decimal and {"point": ".", "comma": ","}[self.decimal]
        split = self.validation_share, self.test_share, self.split_seed
        return Reading(self.path or "", self.label, ignore, categorical, mark, *split)

    @cached_property
    def _loaded(self) -> Loaded:
        loaded = load(self._reading)
        for note in loaded.notes:
            warn(note)
        return loaded

    def arguments(self) -> Data:
        return {"reading": self._reading} | self.kwargs

    @cached_property
    def declared_space(self) -> Space:
        return self._loaded.space

    @property
    def rows(self) -> Rows | None:
        return None if self.wrappers else self._loaded.rows

    @cached_property
    def simulation(self) -> Simulation:
        if self.rows is None:
            return Simulation("gymnasium", "a wrapper may change what the env gives")
        return Simulation("rows", "each episode is one row")

    @cached_property
    def departure(self) -> str | None:
        return None

    @property
    def source_digests(self) -> dict[str, str]:
        return super().source_digests | {"the table": self._loaded.digest}

    def episode_seeds(self, seed: int, stream: Stream, count: int, draw: int = 0) -> Array:
        """No row comes twice, and a test has every test row."""
        order = generator(seed, stream, draw).permutation(self._loaded.rows.count(stream))
        seeds: Array = 4 * (np.sort(order) if stream == Stream.TEST else order[:count]) + stream
        return seeds

    def idle_keys(self) -> dict[str, str]:
        keys = "features", "actions", "ranges", "digits", "max_steps"
        return super().idle_keys() | dict.fromkeys(keys, "the table decides that")
