"""The gate-based agent, whose actions are measurements of a Grover search.

It follows Neumann, de Heer and Phillipson, "Quantum reinforcement learning: comparing quantum
annealing and gate-based quantum computing with classical deep reinforcement learning", 2023,
section 2.2. The agent stores a *provisional policy*: each state's best action so far, with its
*expected reward*. Here both are read from a Q-table, which `optimizer=td` updates. At each step:

1. The oracle marks the provisional policy's action, or its next `horizon` actions.
2. The number of Grover iterations follows from the state's expected reward.
3. One measurement of the search gives the actions to take.
4. The reward updates the provisional policy.

The paper does not give the rule of step 2, so that is qexp's own. So is the limit on the marked
action's probability, which keeps the agent exploring.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, cast

import numpy as np
from pydantic import Field

from qexp.backends.base import Backend, Computation, GateBackend
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.component import Share, configurable
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding
from qexp.encodings.unknown import unseen
from qexp.policies.values import ActionValues, Transition
from qexp.quantum.amplification import GroverSearch, renormalized

MAX_SEQUENCES = 4096
#: If there are no more circuits than this, one job fetches shots for all of them.
FEW_CIRCUITS = 64


@configurable
class Grover(ActionValues):
    """The higher a state's expected reward, the more its best action so far is amplified."""

    max_iterations: Annotated[int, Field(ge=1, le=100)]
    exploration: Share
    horizon: Annotated[int, Field(ge=1, le=12)] = 1

    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "gates"}
    picks_own_actions = True

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        sequences = len(self.space.actions) ** self.horizon
        if sequences > MAX_SEQUENCES:
            raise InputError(
                f"policy.horizon={self.horizon} gives {sequences:,} sequences of moves, and the "
                f"limit is {MAX_SEQUENCES:,}. Lower it."
            )
        # Epsilon-greedy would take the best sequence with this probability.
        ceiling = 1 - self.exploration * (1 - 1 / sequences)
        self.search = GroverSearch.reaching(sequences, ceiling, self.max_iterations)
        # A sequence is numbered by its actions, as digits with the first action highest.
        self._digits = (len(self.space.actions),) * self.horizon
        # The state to which each action last led. Until it is tried, that is the same state.
        self._leads_to = np.indices(self.table.shape)[0]
        # The lowest and highest expected reward that any state has had.
        self._extremes = np.zeros(2)

    @property
    def circuit_width(self) -> int:
        return (self.search.actions - 1).bit_length()

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self._gates = cast(GateBackend, backend)
        self._gates.check_width(self.circuit_width)
        self._probabilities: dict[tuple[int, int], Array] = {}

    # Training: the four steps.

    def _marked(self, state: int) -> int:
        """Step 1: return the sequence of actions that the provisional policy takes from `state`."""
        marked = 0
        for actions in self._digits:
            action = int(self.table[state].argmax())
            marked, state = marked * actions + action, self._leads_to[state, action]
        return marked

    def _grover_iterations(self, state: int) -> int:
        """Step 2: place the expected reward between the extremes, so that units do not matter."""
        lowest, highest = self._extremes.tolist()
        if highest <= lowest:
            return 0
        share = (self.table[state].max() - lowest) / (highest - lowest)
        return min(int(share * (self.max_iterations + 1)), self.max_iterations)

    def explore_moves(self, state: int, rng: np.random.Generator, epsilon: float) -> list[int]:
        """Step 3: measure the search once, and return the sequence of actions that was read."""
        circuit = self._marked(state), self._grover_iterations(state)
        # Without noise, a circuit always has the same probabilities.
        if self._gates.noisy or circuit not in self._probabilities:
            self._probabilities[circuit] = self._gates.compute(_OneShot(self.search, *circuit))
        bounds = self._probabilities[circuit].cumsum()[:-1]
        reading = bounds.searchsorted(rng.random(), side="right")
        return list(map(int, np.unravel_index(reading, self._digits)))

    def explore(self, state: int, rng: np.random.Generator, epsilon: float) -> int:
        return self.explore_moves(state, rng, epsilon)[0]

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        """Step 4: update the provisional policy by Q-learning, and return the error."""
        error = super().learn(step, discount, rate)
        expected_reward, (lowest, highest) = max(self.table[step.state].tolist()), self._extremes
        self._extremes[:] = min(lowest, expected_reward), max(highest, expected_reward)
        return error

    def note(self, step: Transition) -> None:
        if step.successor is not None:
            self._leads_to[step.state, step.action] = step.successor

    def arrays(self) -> dict[str, Array]:
        arrays = super().arrays() | {"extremes": self._extremes}
        if self.horizon > 1:
            arrays["leads_to"] = self._leads_to
        return arrays

    # The test: the stored policy, through the fully amplified search.

    def _vote(self, features: Array) -> "_MostFrequent":
        marked = np.array(list(map(self._marked, self.states.states(features))), int)
        # A row with an unseen category has no state, and so only a best first action.
        stateless = unseen(self.space, features).any(axis=1)
        marked[stateless] = self.decide(features[stateless]) * np.prod(self._digits[1:])
        return _MostFrequent(self.search, marked.tolist())

    def decide_on_backend(self, features: Array) -> Array:
        """Return the first action of the most frequent reading."""
        # With policy.exploration=1 nothing is amplified, so all readings are equally frequent.
        if not self.search.phase:
            return self.decide(features)
        return np.unravel_index(self._gates.compute(self._vote(features)), self._digits)[0]

    def requests(self, features: Array) -> list[Request]:
        return self._vote(features).requests() if self.search.phase else []


@dataclass(frozen=True)
class _OneShot(Computation[GateBackend, Array]):
    """The probability of each sequence, for a caller that draws one of them."""

    search: GroverSearch
    marked: int
    iterations: int

    def closed_form(self) -> Array:
        return self.search.probabilities(self.marked, self.iterations)

    def measured(self, backend: GateBackend) -> Array:
        search, along = self.search, []
        shape = search.actions, search.max_iterations + 1
        if backend.noisy and math.prod(shape) <= FEW_CIRCUITS:
            along = [Request.once(search.circuit(*each)) for each in np.ndindex(shape)]
        request = Request.once(search.circuit(self.marked, self.iterations))
        return renormalized(backend.to_draw_from(request, along)[0], search.actions)


@dataclass(frozen=True)
class _MostFrequent(Computation[GateBackend, list[int]]):
    """The most frequent reading of the fully amplified search, for each marked sequence."""

    search: GroverSearch
    marked: list[int]

    def requests(self) -> list[Request]:
        iterations = self.search.max_iterations
        return [Request.once(self.search.circuit(each, iterations)) for each in self.marked]

    def closed_form(self) -> list[int]:
        return self.marked

    def measured(self, backend: GateBackend) -> list[int]:
        found = backend.recurring(self.requests())
        return [int(each[0, : self.search.actions].argmax()) for each in found]
