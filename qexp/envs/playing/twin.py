"""Twins: compiled copies of an env's step, and the batch env that they make."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cost import Meter
from qexp.core.lanes import ACTION, DONE, LANES, RETURN
from qexp.envs.playing.batch import BatchEnv, Step
from qexp.envs.playing.recipe import Env
from qexp.envs.spaces.space import Space


class Twin(ABC):
    """An env's dynamics on a block of lanes. A state is the features, then the hidden values."""

    #: What the step reads from the env, such as gravity.
    constants: Array
    #: Whether the step may draw random numbers.
    draws: ClassVar[bool] = False
    #: Whether the hidden values begin with the action mask.
    masked = False

    @property
    @abstractmethod
    def advance(self) -> Callable[[Array, int, Array], None]:
        """The compiled step, of the type `lanes.ADVANCE`."""

    @abstractmethod
    def starts(self, seeds: Array) -> Array:
        """Each episode's first state, as float32 [variable, episode]."""

    def state_of(self, env: Env, features: Array) -> Array:
        """The state in which the real, unwrapped env is now, given the features that it shows."""
        return features

    def step(self, states: Array, actions: Array) -> tuple[Array, Array, Array]:
        """For states [variable, episode] and action rows: the next states, rewards and endings."""
        count, first = len(actions), ACTION + actions.shape[1]
        columns = np.zeros((first + len(states), -(-count // LANES) * LANES), np.float32)
        columns[ACTION:first, :count], columns[first:, :count] = actions.T, states
        for start in range(0, count, LANES):
            block = np.ascontiguousarray(columns[:, start : start + LANES])
            self.advance(block.ravel(), min(LANES, count - start), self.constants)
            columns[:, start : start + LANES] = block
        return columns[first:, :count], columns[RETURN, :count], columns[DONE, :count] > 0

    def imitate(
        self, state: Array, action: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array] | None:
        """`step` with the real env's own random numbers, or None if the step draws none."""
        return None


class TwinBatch(BatchEnv):
    """Each slot holds a column of the twin's state."""

    path: ClassVar[str] = "twin"

    def __init__(self, twin: Twin, limit: int, space: Space, meter: Meter, width: int) -> None:
        super().__init__(space, meter, width)
        self.twin, self.limit = twin, limit
        self._states = np.zeros((len(twin.starts(np.zeros(1, np.int64))), width), np.float32)
        self._times = np.zeros(width, np.int64)
        self._starts = functools.lru_cache(16)(
            lambda key: twin.starts(np.frombuffer(key, np.int64).copy())
        )

    def starts(self, seeds: Array) -> Array:
        """The twin's, kept since a search comes back to the same few sets of episodes."""
        return self._starts(seeds.astype(np.int64).tobytes())

    def _features(self, states: Array) -> Array:
        return np.ascontiguousarray(states[: len(self.space.features)].T, dtype=float)

    def reset(self, seeds: Array, slots: Array) -> Array:
        states = self._states[:, slots] = self.twin.starts(seeds)
        self._times[slots] = 0
        return self._features(states)

    def masks(self, slots: Array) -> Array | None:
        if not self.twin.masked:
            return None
        masks: Array = (
            self._states[len(self.space.features) :][: len(self.space.actions), slots].T > 0
        )
        masks[:, 0] |= ~masks.any(axis=1)
        return masks

    def snapshot(self) -> list[Array]:
        return [self._states, self._times]

    def rewind(self, snapshot: list[Array]) -> bool:
        self._states[:], self._times[:] = snapshot
        return True

    def _step(self, actions: Array, slots: Array) -> Step:
        rows = self.space.action_rows(actions)
        states, rewards, ended = self.twin.step(self._states[:, slots], rows)
        self._states[:, slots] = states
        times = self._times[slots] = self._times[slots] + 1
        return Step(self._features(states), rewards.astype(float), ended, times >= self.limit)
