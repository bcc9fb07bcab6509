"""The protocols of the encoding group."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array
from qexp.core.component import Component
from qexp.core.errors import InputError
from qexp.envs.spaces.space import Space
from qexp.quantum.inputs import Inputs


class Encoding(Component):
    """What a policy sees of the features."""

    #: Whether each continuous feature's usual range matters to it.
    uses_ranges: ClassVar[bool] = True

    def setup(self, space: Space) -> None:
        """Fit the task's features. Raise InputError where they do not suit."""
        self.space = space

    def scaling(self) -> tuple[Array, Array] | None:
        """(middle, gain) for each feature, if that is all that `vectors` applies."""
        return None

    def state_source(self) -> str:
        """Standard-library Python that defines `state(features)`, for `qexp export`."""
        raise self._cannot_export("state_source")

    def vector_source(self) -> str:
        """Standard-library Python that defines `vector(features)`, for `qexp export`."""
        raise self._cannot_export("vector_source")

    def _cannot_export(self, method: str) -> InputError:
        return InputError(f"encoding={self.name} cannot be exported. Give it a `{method}` method.")


class QubitEncoding(Encoding, ABC):
    """An encoding into input qubits."""

    provides: ClassVar[frozenset[str]] = frozenset({"qubits"})
    #: How many bits of a genome belong to the encoding.
    genes = 0

    @abstractmethod
    def inputs(self, genes: Array) -> Inputs:
        """The input qubits for each row of genes."""

    def genes_of(self, inputs: Inputs) -> Array:
        """The genes that give these input qubits."""
        return np.zeros(self.genes, np.uint8)


class StateEncoding(Encoding, ABC):
    """An encoding into numbered states."""

    provides: ClassVar[frozenset[str]] = frozenset({"states"})
    #: The number of states.
    count: int

    @abstractmethod
    def states(self, features: Array) -> Array:
        """A number below `count` for each row of features."""


class VectorEncoding(Encoding, ABC):
    """An encoding into a network's inputs."""

    provides: ClassVar[frozenset[str]] = frozenset({"vectors"})

    @abstractmethod
    def vectors(self, features: Array) -> Array:
        """A network's input for each row of features."""

    def meanings(self) -> list[str]:
        """What each of those inputs receives, in words. It is empty if the encoding cannot say."""
        return []


def per_feature(key: str, counts: int | list[int], space: Space) -> list[int]:
    if isinstance(counts, int):
        return [counts] * len(space.features)
    if len(counts) != len(space.features):
        raise InputError(
            f"encoding.{key} has {len(counts)} entries, but the env has {len(space.features)} "
            "features. Give one number, or one for each feature."
        )
    return counts
