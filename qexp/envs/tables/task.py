"""A labelled dataset as a Gymnasium env, and as a task."""

from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from qexp.core.arrays import Array, Data
from qexp.core.component import configurable
from qexp.core.errors import InputError
from qexp.core.given import name_and_digest
from qexp.core.notices import warn
from qexp.core.seeds import Stream, generator
from qexp.envs.playing.rows import Rows
from qexp.envs.playing.simulation import Simulation
from qexp.envs.shipped.shipped_env import StepResult
from qexp.envs.spaces.space import Space
from qexp.envs.tables.loading import Loaded, load
from qexp.envs.tables.reading import Past, Reading, TableKeys
from qexp.envs.tables.scores import regression_baselines, scores_on_rows
from qexp.envs.task import Task


class OneRow(gymnasium.Env[Array, Any]):
    """Shows a row and rewards its right label. Without a seed, it shows a training row."""

    def __init__(self, reading: Reading) -> None:
        loaded = load(reading)
        self._rows = loaded.rows
        low, high = self._rows.features.min(axis=0), self._rows.features.max(axis=0)
        self.observation_space = spaces.Box(low, np.nextafter(high, np.inf), dtype=np.float64)
        self.action_space: Any = (
            spaces.Box(-np.inf, np.inf, (1,), np.float64)
            if self._rows.numeric
            else spaces.Discrete(len(loaded.space.actions))
        )

    def reset(self, *, seed: int | None = None, options: Data | None = None) -> tuple[Array, Data]:
        super().reset(seed=seed)
        number = 4 * self.np_random.integers(2**29) if seed is None else seed
        self._row = self._rows.index(np.array([number]))
        return self._rows.features[self._row][0], {}

    def step(self, action: Any) -> StepResult:
        reward = self._rows.rewards(np.ravel(action), self._row).item()
        return self._rows.features[self._row][0], reward, True, False, {}


@configurable
class LabelledTable(TableKeys, Task):
    """A CSV file, a workbook or a DataFrame, with one column to predict from the others."""

    changed_key = None

    def __post_init__(self) -> None:
        if not self.path:
            raise InputError("env=csv needs a table. Add env.path=my_table.csv env.label=COLUMN.")
        if not name_and_digest(self.path):
            # Absolute, so that the run can be resumed and evaluated from anywhere.
            self.path = str(Path(self.path).expanduser().absolute())
        #: What an earlier policy needs of the reading. Set it before any other use of the task.
        self.past = Past()

    @property
    def is_given(self) -> bool:
        return name_and_digest(self.path) is not None

    @property
    def _reading(self) -> Reading:
        return Reading(**{key.name: getattr(self, key.name) for key in fields(Reading)})

    @property
    def quietly_loaded(self) -> Loaded:
        """The dataset, without a warning about what was left out of it."""
        return load(self._reading)

    @cached_property
    def loaded(self) -> Loaded:
        loaded = self.quietly_loaded
        for note in loaded.warnings:
            warn(note)
        return loaded

    def arguments(self) -> Data:
        return {"reading": self._reading} | self.kwargs

    @cached_property
    def declared_space(self) -> Space:
        space = self.loaded.space
        return replace(
            space, controls=space.controls and space.controls.with_levels(self.action_levels)
        )

    def settings(self) -> Data:
        settings = super().settings()
        if "loaded" in vars(self):
            # The guess is stored, so that other rows cannot change it.
            settings["label_kind"] = "number" if self.loaded.rows.numeric else "class"
        return settings

    @property
    def dataset(self) -> Rows | None:
        return None if self.wrappers else self.loaded.rows

    def test_scores(self, returns: Array) -> tuple[Data, Data]:
        if not (rows := self.dataset):
            return {}, {}
        test = scores_on_rows(rows, returns, self.loaded.test_groups)
        # A later test may lack the rows that were learned from, or some of their categories.
        if rows.numeric and self.past.purpose == "training":
            test["baselines"] = regression_baselines(rows, self.declared_space)
        return test, {"table_notes": self.loaded.notes} if self.loaded.notes else {}

    @cached_property
    def simulation(self) -> Simulation:
        if self.dataset is None:
            return Simulation("gymnasium", "a wrapper may change what the env gives")
        return Simulation("rows", "each episode is one row")

    @property
    def source_digests(self) -> dict[str, str | None]:
        return super().source_digests | {"the table": self.loaded.digest}

    def episode_seeds(self, seed: int, stream: Stream, count: int, draw: int = 0) -> Array:
        """Return seeds in which no row comes twice. Those of a test cover every test row."""
        order = generator(seed, stream, draw).permutation(self.loaded.rows.count(stream))
        seeds: Array = 4 * (np.sort(order) if stream == Stream.TEST else order[:count]) + stream
        return seeds

    def keys_without_effect(self) -> dict[str, str]:
        keys = "features", "actions", "ranges", "digits", "max_steps", "action_ranges"
        return super().keys_without_effect() | dict.fromkeys(keys, "the table decides that")
