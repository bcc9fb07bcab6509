"""What an optimizer may ask of a policy. Extending one of these classes provides its ability."""

import copy
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.evaluation.candidates import Candidates, Deciders
from qexp.policies.base import Policy
from qexp.rules.sharp.tuning import Coefficients


def _pick(rng: np.random.Generator, allowed: Array, counts: Array) -> Array:
    """Return a mask with `counts[row]` of each row's allowed places, chosen uniformly."""
    keys = np.where(allowed, rng.random(allowed.shape), 2.0)
    bounds = np.take_along_axis(np.sort(keys, axis=1), counts[:, None].clip(1) - 1, axis=1)
    return (keys <= bounds) & (counts[:, None] > 0)


class BitGenome(Policy):
    """A policy that a string of bits describes, for `chc` and `random`.

    A subclass needs only `random_genomes` and `adopt`. The other methods are the usual operators on
    bits, which a policy may replace by ones that know its structure.
    """

    provides = frozenset({"a genome"})

    @abstractmethod
    def random_genomes(self, rng: np.random.Generator, count: int) -> Array:
        """Draw genomes at random.

        Args:
            rng: The only source of randomness to use.
            count: How many to draw.

        Returns:
            The bits, as uint8 [candidate, gene].
        """

    @abstractmethod
    def adopt(self, genome: Array) -> None:
        """Become the policy that a genome describes.

        Args:
            genome: One row of bits, like those that `random_genomes` gives.
        """

    def genome(self) -> Array:
        """Return the bits of this policy as it is now, from which a search with `init` starts.

        Raises:
            InputError: The policy does not define this method.
        """
        raise InputError(f"init needs the genome of policy={self.name}. Give it a `genome` method.")

    def express(self, genomes: Array) -> Candidates:
        """Turn genomes into policies that can be played. This policy stays as it is.

        Args:
            genomes: The genomes, as [candidate, gene].

        Returns:
            One candidate for each, which decides on this policy's backend.
        """
        shared = self.encoding, self.space, self.head, self.backend
        each = [copy.deepcopy(self, {id(part): part for part in shared}) for _ in genomes]
        for policy, genome in zip(each, genomes, strict=True):
            policy.adopt(genome)
        names = None if self.backend.noisy else [np.packbits(g).tobytes().hex() for g in genomes]
        return Deciders([(policy.decide_on_backend, policy.preferences) for policy in each], names)

    def sizes(self, genomes: Array) -> Array:
        """Return the size of each genome. Between equally fit ones, the smaller is preferred."""
        return np.zeros(len(genomes), int)

    def mutated(self, genomes: Array, rng: np.random.Generator, flips: float) -> Array:
        """Make a mutant of each genome.

        Args:
            genomes: The parents, as [candidate, gene].
            rng: The only source of randomness to use.
            flips: The mean number of changes to each.

        Returns:
            The mutants, in a new array.
        """
        mutants: Array = genomes ^ (rng.random(genomes.shape) < flips / genomes.shape[1])
        return mutants

    def crossed(self, mothers: Array, fathers: Array, rng: np.random.Generator) -> Array:
        """Recombine pairs of parents, by half uniform crossover (HUX).

        Args:
            mothers: One parent of each pair, as [pair, gene].
            fathers: The other parent of each.
            rng: The only source of randomness to use.

        Returns:
            Two children [child, gene] of each pair, who swap half of the bits in which they differ.
        """
        differing = mothers != fathers
        swapped = _pick(rng, differing, differing.sum(axis=1) // 2)
        return np.concatenate([mothers ^ swapped, fathers ^ swapped])

    def diverged(self, copies: Array, rng: np.random.Generator, share: float) -> Array:
        """Mutate copies of the best genome for a restart.

        Args:
            copies: The copies, as [candidate, gene].
            rng: The only source of randomness to use.
            share: The share of the genes to change.

        Returns:
            The first copy as it was, and then the others with their changes.
        """
        flips = np.full(len(copies), round(share * copies.shape[1]))
        flips[0] = 0
        return copies ^ _pick(rng, np.ones(copies.shape, bool), flips)

    def look_at(self, features: Array) -> None:
        """Take note of observations [row, feature], near which new genomes may be drawn."""

    def fitted_genomes(self, features: Array, actions: Array, rng: np.random.Generator) -> Array:
        """Fit genomes directly to labelled examples, for a search to start from.

        Args:
            features: The observations, as [row, feature].
            actions: The right action for each.
            rng: The only source of randomness to use.

        Returns:
            A few genomes, the best first. By default there are none.
        """
        return self.random_genomes(rng, 1)[:0]

    def simplifications(self, genome: Array) -> Array:
        """Return the genomes that are one step simpler than `genome`, the boldest first."""
        return np.empty((0, len(genome)), np.uint8)


class Polishable(BitGenome):
    """A genome that also holds real coefficients, which CMA-ES can polish during a search."""

    @abstractmethod
    def widened(self, genome: Array, rng: np.random.Generator) -> Array | None:
        """Return about the same policy with more coefficients, or None if it can have none."""

    @abstractmethod
    def coefficients(self, genome: Array) -> Coefficients:
        """Return the numbers of `genome` as a vector, with how they are best polished."""

    @property
    @abstractmethod
    def has_coefficients(self) -> bool:
        """Whether any genome of this policy, on this task, can have coefficients."""

    @abstractmethod
    def plainest(self, genomes: Array) -> Array | None:
        """Return the one of `genomes` to polish before any breeding, or None to breed first."""


class Imitator(Policy):
    """A policy that can be fitted to another's decisions, for `distill`.

    In each round, `distill` collects observations with the teacher's decisions, and calls `imitate`
    with the examples. It then scores the fitted policy, and keeps the best one through `parameters`
    and `load`.
    """

    provides = frozenset({"a tree"})
    #: Whether it plays the later rounds itself, so that the teacher corrects its mistakes (DAgger).
    asks_again: ClassVar[bool] = False

    @abstractmethod
    def imitate(self, features: Array, actions: Array, criterion: str, seed: int) -> None:
        """Fit the policy to a teacher's decisions, forgetting any earlier ones.

        Args:
            features: The observations, as [row, feature].
            actions: The teacher's decision for each, as `decide` gives them.
            criterion: The value of `optimizer.criterion`, by which a tree chooses its splits.
            seed: The seed of any random choice.
        """


class Written(Policy):
    """A policy that is its text, which a run keeps as rules.txt and a person may edit."""

    @abstractmethod
    def to_text(self) -> str:
        """Return the contents of rules.txt."""

    @abstractmethod
    def from_text(self, typed: str, source: str) -> None:
        """Become the policy that a text describes.

        Args:
            typed: The text, as a person may have edited it.
            source: What to call the text in messages, such as its file's name.

        Raises:
            InputError: The text has a mistake. The message names its line.
        """
