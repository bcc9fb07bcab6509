"""A cold machine's values: a table of what was last sampled, which `td` trains."""

import itertools
from typing import Any

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array
from qexp.encodings.base import Encoding
from qexp.policies.machines.keys import MachineKeys
from qexp.policies.values import ActionValues, Transition
from qexp.quantum.ising import Thermal


class ColdValues(ActionValues):
    """The clamped state and action are one-hot, so each adds one row of links to the fields."""

    def __init__(self, keys: MachineKeys, encoding: Encoding, rng: np.random.Generator) -> None:
        super().__init__(name=keys.name)
        self.setup(encoding, rng)
        self._keys, self.model = keys, keys.machine(*self.table.shape)
        self._as_spins, self._scaled = keys.units == "spin", keys.step == "scaled"

        def orthogonal(shape: tuple[int, int]) -> Array:
            # Rows of a Hadamard matrix: all actions start with nearly the same value, and their
            # gradients are orthogonal, so that updating one does not inflate the others.
            parity = np.bitwise_count(np.arange(shape[0])[:, None] & np.arange(shape[1])) % 2
            signs: Array = (1.0 - 2.0 * parity) * rng.choice([-1.0, 1.0], shape[1])
            return signs if self._scaled else signs * rng.normal(size=shape)

        scales = keys.state_scale, keys.action_scale, keys.coupling_scale
        self.weights = self.model.first_weights(rng, scales, orthogonal)
        self._visited = np.zeros(len(self.table), bool)

    def attach(self, backend: Backend) -> None:
        self.model.attach(backend)

    def _for_one_hot_inputs(self) -> Array:
        """As spins, the visible units push on the hidden ones with -1 while they are off."""
        if not self._as_spins:
            return self.weights
        pushes = np.r_[np.ones(self.model.hidden), 0]
        return self.model.substituted(self.weights, 1 + pushes, -pushes)

    def _measure(self, pairs: list[tuple[int, int]]) -> Thermal:
        """Sample these (state, action) pairs in one call, and note their values in `table`."""
        states, actions = map(list, zip(*pairs, strict=True))
        links = self.model.links(self._for_one_hot_inputs())
        sums = links.by_state[states] + links.by_action[actions]
        thermal = self.model.thermal(
            self.weights, sums + links.constant if self._as_spins else sums
        )
        biases = self.model.links(self.weights).by_state[:, -1]
        for state in {state for state in states if not self._visited[state]}:
            # A state's values start near zero, whatever its random weights add up to.
            offset = thermal.free_energy[np.equal(states, state)].mean()
            biases[state], self._visited[state] = offset if self._scaled else 0, True
        values = biases[states] - thermal.free_energy
        self.table[states, actions] = values / self._keys.reward_scale
        return thermal

    @property
    def lookahead(self) -> int:
        return self._keys.batch

    def prepare(self, steps: list[Transition]) -> None:
        whole = {step.successor for step in steps if step.successor is not None}
        whole |= {step.state for step in steps if not self._visited[step.state]}
        others = itertools.product(sorted(whole), range(self.model.actions))
        pairs = list(dict.fromkeys([*((step.state, step.action) for step in steps), *others]))
        thermal = self._measure(pairs)
        self._averages = dict(
            zip(pairs, zip(thermal.spins, thermal.pairs, strict=True), strict=True)
        )

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        error, model = super().learn(step, discount, rate), self.model
        links, (spins, by_pair) = model.links(self.weights), self._averages[step.state, step.action]
        by_state, by_action = spins * model.state_wires, spins * model.action_wires
        size, shared = rate * error * self._keys.reward_scale, 1.0
        if self._scaled:
            # Divided by the squared gradient, a step at rate 1 closes the error, to first order.
            shared = self._keys.shared_rate
            states, actions = self.table.shape if self._as_spins else (1, 1)
            common = actions * (by_action @ by_action) + by_pair @ by_pair
            size /= 1 + states * (by_state @ by_state) + shared * common
            links.by_state[step.state, -1] += size
        self._move(links.by_state[:, :-1], step.state, size * by_state)
        self._move(links.by_action[:, :-1], step.action, size * shared * by_action)
        links.couplings[:] += size * shared * by_pair
        return error

    def _move(self, links: Array, unit: int, change: Array) -> None:
        """As spins, the units that are off are -1, and so move the other way."""
        if self._as_spins:
            links -= change
            links[unit] += change
        links[unit] += change

    def refresh(self) -> None:
        if visited := np.flatnonzero(self._visited).tolist():
            self._measure(list(itertools.product(visited, range(self.model.actions))))

    def remeasure(self) -> None:
        self.refresh()

    @property
    def size(self) -> int:
        model = self.model
        by_state, by_action = 1 + model.state_wires.sum(), model.action_wires.sum()
        return int(model.states * by_state + model.actions * by_action) + len(model.edges)

    def to_bqm(self) -> Any:
        return self.model.to_bqm(self._for_one_hot_inputs())

    def arrays(self) -> dict[str, Array]:
        links = self.model.links(self.weights)
        return super().arrays() | {
            "state_weights": links.by_state[:, :-1],
            "action_weights": links.by_action[:, :-1],
            "couplings": links.couplings,
            "state_bias": links.by_state[:, -1],
            "visited": self._visited,
        }
