"""What an optimizer may ask of a policy. Extending one of these classes provides its ability."""

import copy
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.evaluation.candidates import Candidates, Deciders
from qexp.policies.base import Policy
from qexp.policies.bits import hux, pick
from qexp.rules.sharp.tuning import Coefficients


class BitGenome(Policy, ABC):
    """A policy that a string of bits describes, for `chc` and `random`."""

    provides: ClassVar[frozenset[str]] = frozenset({"a genome"})

    @abstractmethod
    def random_genomes(self, rng: np.random.Generator, count: int) -> Array:
        """uint8 bits [candidate, gene]."""

    @abstractmethod
    def adopt(self, genome: Array) -> None:
        """Become the policy that `genome` describes."""

    def genome(self) -> Array:
        """The bits of this policy as it is now, from which a search with `init` starts."""
        raise InputError(f"init needs the genome of policy={self.name}. Give it a `genome` method.")

    def express(self, genomes: Array) -> Candidates:
        shared = self.encoding, self.space, self.head, self.backend
        each = [copy.deepcopy(self, {id(part): part for part in shared}) for _ in genomes]
        for policy, genome in zip(each, genomes, strict=True):
            policy.adopt(genome)
        names = None if self.backend.noisy else [np.packbits(g).tobytes().hex() for g in genomes]
        return Deciders([(policy.decide_on_backend, policy.preferences) for policy in each], names)

    def sizes(self, genomes: Array) -> Array:
        """Between equally fit genomes, the smaller is preferred."""
        return np.zeros(len(genomes), int)

    def mutated(self, genomes: Array, rng: np.random.Generator, flips: float) -> Array:
        """Copies with `flips` bits flipped on average."""
        mutants: Array = genomes ^ (rng.random(genomes.shape) < flips / genomes.shape[1])
        return mutants

    def crossed(self, mothers: Array, fathers: Array, rng: np.random.Generator) -> Array:
        """[2 * pair, gene]: two children of each mother and father, both [pair, gene]."""
        return hux(rng, mothers, fathers)

    def diverged(self, copies: Array, rng: np.random.Generator, share: float) -> Array:
        """For a restart: all but the first, with this share of their genes changed."""
        flips = np.full(len(copies), round(share * copies.shape[1]))
        flips[0] = 0
        changed: Array = copies ^ pick(rng, np.ones(copies.shape, bool), flips)
        return changed

    def look_at(self, features: Array) -> None:
        """Typical observations, where they are known before the search."""

    def fitted_genomes(self, features: Array, actions: Array, rng: np.random.Generator) -> Array:
        """A few genomes to start from, where the right actions for some observations are known."""
        return self.random_genomes(rng, 1)[:0]

    def simplifications(self, genome: Array) -> Array:
        """Genomes one step simpler than `genome`, the boldest first."""
        return np.empty((0, len(genome)), np.uint8)


class Polishable(BitGenome, ABC):
    """A genome that also holds real coefficients, which CMA-ES can improve."""

    @abstractmethod
    def widened(self, genome: Array, rng: np.random.Generator) -> Array | None:
        """About the same policy with more coefficients, or None if it can have none."""

    @abstractmethod
    def coefficients(self, genome: Array) -> Coefficients: ...

    @property
    def has_formulas(self) -> bool:
        """Whether coefficients set the action itself, and so matter more than the structure."""
        return False

    def plainest(self, genomes: Array) -> Array | None:
        """The first of those with the least structure, if polishing it should precede breeding."""
        return None


class Imitator(Policy, ABC):
    """A policy that can be fitted to another's decisions, for `distill`."""

    provides: ClassVar[frozenset[str]] = frozenset({"a tree"})
    #: Whether it plays the later rounds itself, so that the teacher corrects its own mistakes.
    asks_again: ClassVar[bool] = False

    @abstractmethod
    def imitate(self, features: Array, actions: Array, criterion: str, seed: int) -> None:
        """Fit to these decisions, as `decide` gives them, forgetting any earlier ones."""


class Written(Policy, ABC):
    """A policy that is its text, which a run keeps as rules.txt and a person may edit."""

    @abstractmethod
    def to_text(self) -> str: ...

    @abstractmethod
    def from_text(self, typed: str, source: str) -> None:
        """Raise InputError for a mistake, naming its line in `source`."""
