"""Many policies at once, in the two forms in which they can be played."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np
from numpy.typing import ArrayLike

from qexp.core.arrays import Array
from qexp.core.compiled import jitted, numba_failure, uncached
from qexp.core.errors import InputError
from qexp.core.lanes import ACT, CONSTANT_ROWS, at

#: Decisions for rows of features: indices into `space.actions`, or rows of controls.
Decide = Callable[[Array], Array]
#: How much each action is wanted, which decides where a mask forbids the chosen one.
Prefer = Callable[[Array], Array | None]


@dataclass(frozen=True)
class Program:
    """Candidates in compiled form: one function, and each candidate's numbers for it."""

    #: Of the type `lanes.ACT`.
    act: Callable[..., None]
    integers: Array
    reals: Array
    #: A row per candidate: where its integers begin and end, the same for its reals, and how many
    #: scratch rows it needs.
    spans: Array
    #: [candidate, output]: the scratch row in which `act` leaves each output.
    outputs: Array

    @classmethod
    def of_weights(
        cls, act: Callable[..., None], shape: ArrayLike, weights: Array, rows: int, outputs: int
    ) -> Self:
        """For candidates of one `shape`, whose outputs are the last of their scratch `rows`."""
        count, size = weights.shape
        spans = np.tile([0, np.size(shape), 0, size, rows], (count, 1))
        spans[:, 2:4] += size * np.arange(count)[:, None]
        reals = np.ascontiguousarray(weights, np.float32).ravel()
        last = np.tile(np.arange(rows - outputs, rows), (count, 1))
        return cls(act, np.array(shape, np.int64), reals, spans, last)

    @classmethod
    def of_function(
        cls, function: Callable[..., None], weights: Array, features: int, outputs: int
    ) -> Self:
        """`function(weights, features, outputs)` fills the outputs for one observation."""
        act = _over_lanes(function, features, outputs)
        return cls.of_weights(act, (), weights, CONSTANT_ROWS + outputs, outputs)


@functools.lru_cache(maxsize=16)
def _over_lanes(function: Callable[..., None], width: int, count: int) -> Callable[..., None]:
    for_one = jitted(function)

    def act(block: Array, lanes: int, first: int, scratch: int, _: Array, weights: Array) -> None:
        features, outputs = np.empty(width), np.empty(count)
        for lane in range(lanes):
            for row in range(width):
                features[row] = block[at(first + row, lane)]
            outputs[:] = 0
            for_one(weights, features, outputs)
            for row in range(count):
                block[at(scratch + CONSTANT_ROWS + row, lane)] = outputs[row]

    try:
        return uncached(act, ACT)
    except numba.core.errors.NumbaError as error:
        raise InputError(
            f"Numba cannot compile the policy's compiled form ({numba_failure(error)}). "
            "Use only numbers, arrays, math and NumPy in it."
        ) from error


class Candidates(ABC):
    """The policies that a batch of genomes or weights stands for."""

    #: Whether they may be sent to another process, which is so if they use no backend.
    portable = False
    #: Whether playing side by side lets them share a backend's jobs.
    shares_jobs = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, which: Array) -> "Candidates":
        """The candidates at these indices."""

    @abstractmethod
    def decide(self, features: Array) -> Array:
        """Each candidate's decision for each observation."""

    def decide_own(self, features: Array, owners: Array) -> Array:
        """For each observation, the decision of the candidate that it belongs to."""
        decisions: Array = self.decide(features)[owners, np.arange(len(owners))]
        return decisions

    def identities(self) -> Sequence[Hashable] | None:
        """Equal for candidates that always act alike. None turns the cache of scores off."""
        return None

    def preferences(self, features: Array) -> Array | None:
        """The first candidate's, as `Policy.preferences` gives them."""
        return None

    def book(self, decisions: int) -> None:
        """So many of their decisions were worked out, here or in another process."""
        return None

    def program(self) -> Program | None:
        """The compiled form, if there is one."""
        return None


class Measured(Candidates, ABC):
    """Candidates whose every decision is paid for, so that each is asked only about its own."""

    shares_jobs = True

    @abstractmethod
    def decide_each(self, features: dict[int, Array]) -> list[Array]:
        """The decisions of the candidate at each index, for the observations given for it."""

    def decide(self, features: Array) -> Array:
        return np.array(self.decide_each(dict.fromkeys(range(len(self)), features)))

    def decide_own(self, features: Array, owners: Array) -> Array:
        own = {index: features[owners == index] for index in np.unique(owners).tolist()}
        decisions: Array = np.concatenate(self.decide_each(own))
        return decisions[np.argsort(np.argsort(owners, kind="stable"))]


@dataclass(frozen=True)
class Deciders(Candidates):
    """Candidates that are no more than their functions."""

    functions: Sequence[tuple[Decide, Prefer]]
    names: Sequence[Hashable] | None = None

    def __len__(self) -> int:
        return len(self.functions)

    def take(self, which: Array) -> "Deciders":
        return Deciders([self.functions[index] for index in which])

    def decide(self, features: Array) -> Array:
        return np.array([decide(features) for decide, _ in self.functions])

    def preferences(self, features: Array) -> Array | None:
        return self.functions[0][1](features)

    def identities(self) -> Sequence[Hashable] | None:
        return self.names
