"""Free-energy-based Q-learning, which `td` runs on a cold Boltzmann machine.

This is the annealing-based agent of Neumann, de Heer and Phillipson, "Quantum reinforcement
learning: comparing quantum annealing and gate-based quantum computing with classical deep
reinforcement learning" (2023), after Crawford et al., "Reinforcement learning using quantum
Boltzmann machines" (2018).

1. `prepare` clamps the visible units to a state s and an action a, and samples the hidden spins h.
2. `_measure` notes Q(s, a) = -F(s, a), where F is their free energy.
3. `learn` takes the TD error r + gamma max Q(s', a') - Q(s, a). It moves each link of s and of a
   by the learning rate times that error times <h>, and each coupling likewise with <h h'>.
"""

import itertools
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.encodings.base import Encoding
from qexp.policies.machines.keys import MachineKeys
from qexp.policies.values import ActionValues, Transition
from qexp.quantum.ising import Thermal


class ColdValues(ActionValues):
    """A Q-table of the values that were last sampled, with the machine behind it.

    The clamped state and action are one-hot, so each adds one row of links to the fields.
    """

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

    def _for_one_hot_inputs(self) -> Array:
        """Return weights for inputs of 0 and 1. As spins, units that are off push with -1."""
        if not self._as_spins:
            return self.weights
        pushes = np.r_[np.ones(self.model.hidden), 0]
        return self.model.substituted(self.weights, 1 + pushes, -pushes)

    @property
    def lookahead(self) -> int:
        return self._keys.batch

    def prepare(self, steps: list[Transition]) -> None:
        """Sample the pairs that were played, and every action of new states and successors."""
        all_actions_of = {step.successor for step in steps if step.successor is not None}
        all_actions_of |= {step.state for step in steps if not self._visited[step.state]}
        others = itertools.product(sorted(all_actions_of), range(self.model.actions))
        pairs = list(dict.fromkeys([*((step.state, step.action) for step in steps), *others]))
        self._thermal, self._measured_pairs = self._measure(pairs), pairs

    def _measure(self, pairs: list[tuple[int, int]]) -> Thermal:
        """Sample these (state, action) pairs in one call, and note their values in `table`."""
        states, actions = map(list, zip(*pairs, strict=True))
        model = self.model
        links = model.links(self._for_one_hot_inputs())
        sums = links.by_state[states] + links.by_action[actions]
        if self._as_spins:
            sums += links.constant
        thermal = model.spins.thermal(model.clamped(self.weights, sums), model.backend.thermal)
        biases = model.links(self.weights).by_state[:, -1]
        for state in {state for state in states if not self._visited[state]}:
            # A state's values start near zero, whatever its random weights add up to.
            offset = thermal.free_energy[np.equal(states, state)].mean()
            biases[state], self._visited[state] = offset if self._scaled else 0, True
        self.table[states, actions] = (
            biases[states] - thermal.free_energy
        ) / self._keys.reward_scale
        return thermal

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        """Move the weights along the gradient of Q, by the TD error, and return that error."""
        error, model = super().learn(step, discount, rate), self.model
        links = model.links(self.weights)
        row = self._measured_pairs.index((step.state, step.action))
        # The derivatives of Q by the links and the couplings are <h> and <h h'>.
        spins, by_pair = self._thermal.spins[row], self._thermal.pairs[row]
        by_state, by_action = spins * model.state_wires, spins * model.action_wires
        step_size, shared = rate * error * self._keys.reward_scale, 1.0
        if self._scaled:
            # Divided by the squared gradient, a step at rate 1 closes the error, to first order.
            shared = self._keys.shared_rate
            states, actions = self.table.shape if self._as_spins else (1, 1)
            common = actions * (by_action @ by_action) + by_pair @ by_pair
            step_size /= 1 + states * (by_state @ by_state) + shared * common
            links.by_state[step.state, -1] += step_size
        self._move(links.by_state[:, :-1], step.state, step_size * by_state)
        self._move(links.by_action[:, :-1], step.action, step_size * shared * by_action)
        links.couplings[:] += step_size * shared * by_pair
        return error

    def _move(self, links: Array, unit: int, change: Array) -> None:
        """Add `change` to a unit's links. As spins, the units that are off move the other way."""
        if self._as_spins:
            links -= change
            links[unit] += change
        links[unit] += change

    def refresh(self) -> None:
        """Sample the visited states again, since an update of one moves the values of all."""
        if visited := np.flatnonzero(self._visited).tolist():
            self._measure(list(itertools.product(visited, range(self.model.actions))))

    remeasure = refresh

    @property
    def size(self) -> int:
        model = self.model
        by_state, by_action = 1 + model.state_wires.sum(), model.action_wires.sum()
        return int(model.states * by_state + model.actions * by_action) + len(model.edges)

    def to_bqm(self) -> Any:
        """Return the whole machine as a dimod model."""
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
