"""The protocols of the policy group."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array, Data
from qexp.core.component import Component
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding


class Policy(Component, ABC):
    #: What `size` counts.
    size_unit: ClassVar[str] = "weights"

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        """Take starting values. Raise InputError for settings that cannot work."""
        self.encoding, self.space = encoding, encoding.space

    def attach(self, backend: Backend) -> None:
        """Run the quantum part on `backend` from now on. Raise InputError if it cannot."""
        self.backend = backend

    @abstractmethod
    def decide(self, features: Array) -> Array:
        """An action index for each row of features. It must repeat, and use no backend."""

    def decide_on_backend(self, features: Array) -> Array:
        """The same through the backend, as the final test does it."""
        return self.decide(features)

    def as_candidates(self) -> "Candidates":
        """This policy in the form that simulators take."""
        return _Alone(self)

    def action_values(self, features: Array) -> Array | None:
        """Estimated returns [observation, action], where the policy has them."""
        return None

    def act(self, observation: Any) -> int:
        """The action for one raw Gymnasium observation."""
        return int(self.decide(self.read(observation))[0]) + self.space.first_action

    def read(self, observation: Any) -> Array:
        try:
            return self.space.read_checked(observation)
        except (ValueError, TypeError, LookupError) as error:
            names = ", ".join(feature.name for feature in self.space.features)
            relation = "is one integer for" if self.space.packed else "holds"
            raise InputError(
                f"{observation!r:.80} is not an observation of this env ({error}). Pass what "
                f"env.step returns, which {relation}: {names}."
            ) from error

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def parameters(self) -> Data:
        """All that has been learned, as numbers, lists and arrays."""

    @abstractmethod
    def load(self, parameters: Data) -> None:
        """Take back what `parameters` gave. Arrays may have become lists."""

    def describe(self) -> list[str]:
        """Lines for the closing summary."""
        return []

    def reading_guide(self) -> list[str]:
        """What a reader must know to take `describe` the right way."""
        return []

    def exports(self) -> dict[str, str | bytes]:
        """Files for other tools, by name, that `qexp export` writes beside policy.py."""
        return {}

    def source(self) -> str:
        """Standard-library Python that defines `decide(features)`, for `qexp export`."""
        raise InputError(f"policy={self.name} cannot be exported. Give it a `source` method.")


class Candidates(ABC):
    """The policies that a batch of genomes stands for."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, which: Array) -> "Candidates": ...

    @abstractmethod
    def decide(self, features: Array) -> Array:
        """Action indices [candidate, observation]."""

    def identities(self) -> Sequence[Hashable] | None:
        """Equal for candidates that always act alike. None turns the fitness cache off."""
        return None


class _Alone(Candidates):
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def __len__(self) -> int:
        return 1

    def take(self, which: Array) -> Candidates:
        return self

    def decide(self, features: Array) -> Array:
        return self._policy.decide(features)[None]


class GenomePolicy(Policy, ABC):
    """A policy that a string of bits describes."""

    provides: ClassVar[frozenset[str]] = frozenset({"a genome"})

    @abstractmethod
    def random_genomes(self, rng: np.random.Generator, count: int) -> Array:
        """uint8 bits [candidate, gene]."""

    @abstractmethod
    def express(self, genomes: Array) -> Candidates: ...

    @abstractmethod
    def sizes(self, genomes: Array) -> Array:
        """Between equally fit genomes, the smaller is preferred."""

    @abstractmethod
    def adopt(self, genome: Array) -> None:
        """Become the policy that `genome` describes."""

    def mutated(self, genomes: Array, rng: np.random.Generator, flips: float) -> Array:
        """Copies with `flips` bits flipped on average."""
        mutants: Array = genomes ^ (rng.random(genomes.shape) < flips / genomes.shape[1])
        return mutants

    def simplifications(self, genome: Array) -> Array:
        """Genomes one step simpler than `genome`, the boldest first."""
        return np.empty((0, len(genome)), np.uint8)
