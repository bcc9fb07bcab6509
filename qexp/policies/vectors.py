"""Policies that one vector of weights describes."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.program import Program
from qexp.encodings.base import Encoding
from qexp.evaluation.candidates import Candidates, Measured
from qexp.models.values import OutputPerAction, QFunction, WithGradient
from qexp.policies.base import Policy


class Weighted(Policy, ABC):
    """A policy that one flat array of `weights` describes."""

    weights: Array

    @abstractmethod
    def candidates(self, weights: Array) -> Candidates:
        """The policies that `weights` [candidate, weight] describe, ready to be scored."""

    @property
    def size(self) -> int:
        return len(self.weights)

    def parameters(self) -> Data:
        return {"weights": self.weights}

    def load(self, parameters: Data) -> None:
        self.weights[:] = np.reshape(parameters["weights"], self.weights.shape)


class RealVector(Weighted, ABC):
    """Weights that give outputs, for `cmaes`. It takes any kind of action."""

    provides: ClassVar[frozenset[str]] = frozenset({"a real vector"})
    finite_choice: ClassVar[bool] = False

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        self.weights = self.first_weights(rng)

    @abstractmethod
    def first_weights(self, rng: np.random.Generator) -> Array:
        """The weights that training starts from, as a flat array of floats."""

    @abstractmethod
    def outputs(self, weights: Array, features: Array) -> Array:
        """[candidate, observation, output] for a row of weights per candidate.

        There are `self.head.width` outputs.
        """

    def outputs_on_backend(self, weights: Array, features: Array) -> Array:
        """The same through the backend, as training and the test get them."""
        self.book(len(weights) * len(features))
        return self.outputs(weights, features)

    def own_outputs_on_backend(self, weights: Array, features: list[Array]) -> list[Array]:
        """The same where each candidate has observations of its own."""
        pairs = zip(weights, features, strict=True)
        return [self.outputs_on_backend(own[None], rows)[0] for own, rows in pairs]

    def book(self, decisions: int) -> None:
        """Add to the cost what so many decisions took, where `outputs` stood for the backend."""

    def compiled_outputs(self) -> Callable[[Array, Array, Array], None] | None:
        """A function for Numba, which fills (weights, features, outputs) for one observation."""
        return None

    @cached_property
    def _function(self) -> Callable[[Array, Array, Array], None] | None:
        return self.compiled_outputs()

    def program(self, weights: Array) -> Program | None:
        """The compiled form of these candidates."""
        if self._function is None:
            return None
        return Program.of_function(
            self._function, weights, len(self.space.features), self.head.width
        )

    def program_on_backend(self, weights: Array) -> Program | None:
        """The same for `outputs_on_backend`, if the backend gives one."""
        program = self.backend.pick(formula=self.program(weights), circuits=None)
        return program and dataclasses.replace(program, book=self.book)

    def candidates(self, weights: Array) -> Candidates:
        kind = self.backend.pick(formula=_Vectors, circuits=_MeasuredVectors)
        return kind(self, weights, booked=True)

    def as_candidates(self) -> Candidates:
        return _Vectors(self, self.weights[None].astype(float), booked=False)

    def decide(self, features: Array) -> Array:
        # In double precision, like the exported policy.py.
        return self.head.decide(self.outputs(self.weights[None].astype(float), features)[0])

    def decide_on_backend(self, features: Array) -> Array:
        outputs = self.outputs_on_backend(self.weights[None].astype(float), features)
        return self.head.decide(outputs[0])

    def preferences(self, features: Array) -> Array | None:
        return self.as_candidates().preferences(features)


@dataclass(frozen=True)
class _Vectors(Candidates):
    policy: RealVector
    weights: Array
    #: Whether their decisions stand for the backend's, and so count as its cost.
    booked: bool

    @property
    def portable(self) -> bool:  # type: ignore[override]
        return self.policy.backend.portable

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, which: Array) -> Candidates:
        return type(self)(self.policy, self.weights[which], self.booked)

    def decide(self, features: Array) -> Array:
        return self.policy.head.decide(self.policy.outputs(self.weights, features))

    def book(self, decisions: int) -> None:
        if self.booked:
            self.policy.book(decisions)

    def preferences(self, features: Array) -> Array:
        outputs: Array = self.policy.outputs(self.weights[:1], features)[0]
        return outputs

    def program(self) -> Program | None:
        policy = self.policy
        return (policy.program_on_backend if self.booked else policy.program)(self.weights)


class _MeasuredVectors(Measured, _Vectors):
    def decide_each(self, features: dict[int, Array]) -> list[Array]:
        weights, rows = self.weights[[*features]], [*features.values()]
        return list(map(self.policy.head.decide, self.policy.own_outputs_on_backend(weights, rows)))

    def book(self, decisions: int) -> None:
        """The backend has counted them."""


class ValueNetwork(Weighted, ABC):
    """Weights that give each state and action a value, for `ddqn`."""

    provides: ClassVar[frozenset[str]] = frozenset({"a network"})
    #: Set by an optimizer that trains the values to be returns times this.
    reward_scale: float | None = None

    @abstractmethod
    def q_function(self) -> QFunction:
        """The values for any weights, on the backend."""

    @property
    def rate_scales(self) -> Array | float:
        """Each weight's learning rate, as a multiple of the optimizer's."""
        return 1.0

    @property
    def pass_size(self) -> int:
        """How many numbers a pass holds for each observation, which bounds a batch."""
        return len(self.space.features) + self.head.width

    def parameters(self) -> Data:
        return super().parameters() | {"reward_scale": self.reward_scale}

    def load(self, parameters: Data) -> None:
        super().load(parameters)
        self.reward_scale = parameters["reward_scale"] and float(parameters["reward_scale"])


class Differentiable(RealVector, ValueNetwork, ABC):
    """A real vector whose outputs have gradients, for `ppo`, `reinforce` and `ddqn`."""

    provides: ClassVar[frozenset[str]] = frozenset({"gradients"})

    @abstractmethod
    def backpropagate(self, weights: Array, features: Array) -> WithGradient:
        """One candidate's outputs [observation, output] on the backend, with their gradient."""

    def q_function(self) -> QFunction:
        return OutputPerAction(self.outputs_on_backend, self.backpropagate)

    def action_values(self, features: Array) -> Array | None:
        if self.reward_scale is None:
            return None
        outputs: Array = self.outputs(self.weights[None].astype(float), features)[0]
        return outputs / self.reward_scale
