"""Boltzmann machines whose negative free energy is the value of a state and action."""

import itertools
import json
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.backends.base import Backend, SpinBackend
from qexp.core.arrays import Array
from qexp.core.component import Count, NonNegative, Positive
from qexp.encodings.base import Encoding
from qexp.policies.machines.layout import lay_out, whole_machine
from qexp.policies.values import ActionValues, Transition
from qexp.quantum.ising import Ising, Replicas, Thermal


@dataclass(kw_only=True, eq=False)
class BoltzmannMachine(ActionValues):
    """The clamped state and action are one-hot, so each adds one row of weights to the fields."""

    hidden: Annotated[list[Count], Field(min_length=1)]
    wiring: Literal["all", "layered"]
    beta: Annotated[float, Field(ge=1e-3, le=100)]
    state_scale: Positive
    action_scale: Positive
    coupling_scale: Positive
    shared_rate: NonNegative
    reward_scale: Positive
    batch: Annotated[int, Field(ge=1, le=1000)]
    units: Literal["binary", "spin"] = "binary"
    step: Literal["scaled", "plain"] = "scaled"

    needs: ClassVar[dict[str, str]] = {"encoding": "states", "backend": "spins"}

    def copies(self) -> int:
        return 1

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        (states, actions), units = self.table.shape, sum(self.hidden)
        layout = lay_out(self.hidden, self.wiring, self.copies(), states)
        self.edges, self._state_wires, self._action_wires = layout
        self.state_weights = rng.normal(0, self.state_scale, (states, units)) * self._state_wires
        # Rows of a Hadamard matrix: all actions start with nearly the same value, and their
        # gradients are orthogonal, so that updating one does not inflate the others.
        parity = np.bitwise_count(np.arange(actions)[:, None] & np.arange(units)) % 2
        signs = (1.0 - 2.0 * parity) * rng.choice([-1.0, 1.0], units)
        self.action_weights = self.action_scale * signs * self._action_wires
        if self.step == "plain":
            self.action_weights *= rng.normal(size=signs.shape)
        self.couplings = rng.normal(0, self.coupling_scale, len(self.edges))
        self.state_bias = np.zeros(states)
        self._visited = np.zeros(states, bool)

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self._spins = cast(SpinBackend, backend)
        self._spins.check_graph(self.sampled_model(self.clamped([0], [0])))

    def remeasure(self) -> None:
        self.refresh()

    def idle_keys(self) -> dict[str, str]:
        keys = ("wiring", "coupling_scale") if len(self.hidden) == 1 else ()
        plain = {"shared_rate": "policy.step is plain"} if self.step == "plain" else {}
        return dict.fromkeys(keys, "the machine has one hidden layer") | plain

    def _rows(self) -> Array:
        """The fields that always act, and then what each state and each action adds to them."""
        rows = np.concatenate([self.state_weights, self.action_weights])
        spin = self.units == "spin"
        return np.concatenate([[-rows.sum(axis=0) * spin], rows * (1 + spin)])

    def clamped(self, states: list[int], actions: list[int]) -> Ising:
        fields = self.state_weights[states] + self.action_weights[actions]
        if self.units == "spin":
            fields = 2 * fields + self._rows()[0]
        return Ising(fields, self.edges, self.couplings)

    def sampled_model(self, model: Ising) -> Ising:
        """The classical model that the backend is given."""
        return model

    def thermal(self, model: Ising) -> Thermal:
        return self._spins.thermal(model, self.beta)

    def _measure(self, pairs: list[tuple[int, int]]) -> Thermal:
        """Sample these machines in one call, and note their values in `table`."""
        states, actions = map(list, zip(*pairs, strict=True))
        thermal = self.thermal(self.clamped(states, actions))
        for state in {state for state in states if not self._visited[state]}:
            # A state's values start near zero, whatever its random weights add up to.
            offset = thermal.free_energy[np.equal(states, state)].mean()
            self.state_bias[state] = offset if self.step == "scaled" else 0
            self._visited[state] = True
        values = self.state_bias[states] - thermal.free_energy
        self.table[states, actions] = values / self.reward_scale
        return thermal

    @property
    def lookahead(self) -> int:
        return self.batch

    def prepare(self, steps: list[Transition]) -> None:
        whole = {step.successor for step in steps if step.successor is not None}
        whole |= {step.state for step in steps if not self._visited[step.state]}
        others = itertools.product(sorted(whole), range(len(self.space.actions)))
        pairs = list(dict.fromkeys([*((step.state, step.action) for step in steps), *others]))
        thermal = self._measure(pairs)
        self._averages = dict(
            zip(pairs, zip(thermal.spins, thermal.pairs, strict=True), strict=True)
        )

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        error = super().learn(step, discount, rate)
        spins, by_pair = self._averages[step.state, step.action]
        by_state, by_action = spins * self._state_wires, spins * self._action_wires
        size, shared = rate * error * self.reward_scale, 1.0
        if self.step == "scaled":
            # Divided by the squared gradient, a step at rate 1 closes the error, to first order.
            shared, counts = self.shared_rate, self.table.shape if self.units == "spin" else (1, 1)
            common = counts[1] * (by_action @ by_action) + by_pair @ by_pair
            size /= 1 + counts[0] * (by_state @ by_state) + shared * common
            self.state_bias[step.state] += size
        self._move(self.state_weights, step.state, size * by_state)
        self._move(self.action_weights, step.action, size * shared * by_action)
        self.couplings += size * shared * by_pair
        return error

    def _move(self, weights: Array, unit: int, change: Array) -> None:
        """As spins, the units that are off are -1, and so move the other way."""
        if self.units == "spin":
            weights -= change
            weights[unit] += change
        weights[unit] += change

    def refresh(self) -> None:
        visited = np.flatnonzero(self._visited).tolist()
        if visited:
            self._measure(list(itertools.product(visited, range(len(self.space.actions)))))

    @property
    def size(self) -> int:
        states, actions = self.table.shape
        wired = states * (1 + self._state_wires.sum()) + actions * self._action_wires.sum()
        return int(wired) + len(self.edges)

    def exports(self) -> dict[str, str | bytes]:
        return {"policy.bqm.json": json.dumps(self.to_bqm().to_serializable())}

    def to_bqm(self) -> Any:
        """The whole machine. With one state and one action at +1 and the others at -1, the free
        energy of the hidden spins is -reward_scale * Q."""
        model = self.sampled_model(Ising(self._rows(), self.edges, self.couplings))
        states, actions = self.table.shape
        names = [*(f"state_{s}" for s in range(states)), *(f"action_{a}" for a in range(actions))]
        return whole_machine(model, names, np.r_[0, self.state_bias, np.zeros(actions)])

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {
            "state_weights": self.state_weights,
            "action_weights": self.action_weights,
            "couplings": self.couplings,
            "state_bias": self.state_bias,
            "visited": self._visited,
        }


@dataclass(kw_only=True, eq=False)
class QuantumBoltzmannMachine(BoltzmannMachine):
    """A machine in a transverse field, sampled as a ring of classical replicas."""

    transverse_field: Annotated[float, Field(ge=1e-6, le=3)]
    replicas: Annotated[int, Field(ge=2)]

    def copies(self) -> int:
        return self.replicas

    @property
    def _ring(self) -> Replicas:
        return Replicas(self.replicas, self.transverse_field, self.beta)

    def sampled_model(self, model: Ising) -> Ising:
        return self._ring.stack(model)

    def thermal(self, model: Ising) -> Thermal:
        return self._ring.unstack(model, super().thermal(self.sampled_model(model)))

    def to_bqm(self) -> Any:
        bqm = super().to_bqm()
        bqm.offset += self._ring.offset(sum(self.hidden))
        return bqm
