"""An agent whose actions are measurements of a Grover circuit."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, cast

import numpy as np
from pydantic import Field

from qexp.backends.base import Backend, GateBackend
from qexp.core.arrays import Array
from qexp.core.component import Share
from qexp.encodings.base import Encoding
from qexp.policies.values import ActionValues, Transition
from qexp.quantum.grover import GroverSearch


@dataclass(kw_only=True, eq=False)
class Grover(ActionValues):
    """The oracle marks the best action so far. The more it is worth, the more it is amplified."""

    max_iterations: Annotated[int, Field(ge=1, le=100)]
    exploration: Share

    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "gates"}
    picks_own_actions: ClassVar[bool] = True

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        actions = len(self.space.actions)
        ceiling = 1 - self.exploration * (1 - 1 / actions)
        self.search = GroverSearch.reaching(actions, ceiling, self.max_iterations)
        # The lowest and highest value that a state has had, which make the rule scale-free.
        self._extremes = np.zeros(2)

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self._gates = cast(GateBackend, backend)
        self._gates.check_width((len(self.space.actions) - 1).bit_length())
        self._known: dict[tuple[int, int], Array] = {}

    def _chances(self, marked: int, iterations: int) -> Array:
        if self._gates.noisy or (marked, iterations) not in self._known:
            self._known[marked, iterations] = self._measure(marked, iterations)
        return self._known[marked, iterations]

    def _measure(self, marked: int, iterations: int) -> Array:
        """The chance of each action. Under noise, readings that are no action are left out."""
        if self._gates.closed_forms:
            return self.search.chances(marked, iterations)
        circuit = self.search.circuit(marked, iterations)
        readings = self._gates.measure(circuit, np.empty((1, 0)), list(range(circuit.num_qubits)))
        chances: Array = readings[0, : self.search.actions] + 1e-300
        return chances / float(chances.sum())

    def explore(self, state: int, rng: np.random.Generator, epsilon: float) -> int:
        marked = int(self.table[state].argmax())
        low, high = self._extremes.tolist()
        standing = (self.table[state, marked] - low) / (high - low) if high > low else 0
        iterations = min(int(standing * (self.max_iterations + 1)), self.max_iterations)
        bounds = self._chances(marked, iterations).cumsum()[:-1]
        return int(bounds.searchsorted(rng.random(), side="right"))

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        error = super().learn(step, discount, rate)
        value = max(self.table[step.state].tolist())
        self._extremes[:] = min(self._extremes[0], value), max(self._extremes[1], value)
        return error

    def decide_on_backend(self, features: Array) -> Array:
        """The most frequent reading of the fully amplified circuit."""
        if not self.search.phase:
            return self.decide(features)
        readings = [self._chances(int(a), self.max_iterations) for a in self.decide(features)]
        actions: Array = np.argmax(readings, axis=1)
        return actions

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"extremes": self._extremes}
