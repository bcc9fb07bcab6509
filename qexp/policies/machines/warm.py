"""`rbm`, `dbm` and `qbm` under `ddqn`: machines whose fields are about the temperature."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.backends.annealer import Annealer
from qexp.backends.base import Backend, SpinBackend
from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Positive
from qexp.encodings.base import Encoding, VectorEncoding
from qexp.envs.spaces.space import Space
from qexp.evaluation.candidates import Candidates, Deciders
from qexp.policies.machines.actions import ActionSpins
from qexp.policies.machines.layout import lay_out, whole_machine
from qexp.policies.machines.machine import Machine
from qexp.policies.machines.source import machine_source
from qexp.policies.vectors import ValueNetwork
from qexp.quantum.mean_field import Spins

TYPICAL_STATES, STATES_AT_ONCE = 256, 256


@dataclass(kw_only=True, eq=False)
class WarmMachine(ValueNetwork):
    """Listed actions have a unit each. An array of choices has spins that the sampler sets."""

    hidden: Annotated[list[Count], Field(min_length=1)]
    wiring: Literal["all", "layered"]
    beta: Annotated[float, Field(ge=1e-3, le=100)]
    state_scale: Positive
    action_scale: Positive
    coupling_scale: Positive
    hidden_bias: float
    action_rate: NonNegative
    coupling_rate: NonNegative
    chill: Annotated[float, Field(ge=1, le=1000)]
    test_draws: Annotated[int, Field(ge=1, le=1000)]
    transverse_field: Annotated[float, Field(ge=1e-6, le=10)] | None = None
    replicas: Annotated[int, Field(ge=2)] | None = None

    needs: ClassVar[dict[str, str]] = {"encoding": "vectors", "backend": "spins"}

    def finds_best_action(self, space: Space) -> bool:
        return space.controls is not None and all(part.discrete for part in space.controls.parts)

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        space, self._vectors = self.space, cast(VectorEncoding, encoding).vectors
        typical = self._vectors(space.typical_states(np.random.default_rng(0), TYPICAL_STATES))
        # Inputs are taken from their mean, or each would also have to learn against the biases.
        self._centre, self._binary = (
            typical.mean(axis=0, dtype=float),
            np.isin(typical, (0, 1)).all(),
        )
        self._code = ActionSpins(space.controls) if space.controls and not space.actions else None
        field = self.transverse_field or 0
        self._spins = Spins(self.beta, field, (self.replicas or 2) if field else 1)
        inputs, acting = len(self._centre), len(self._code or space.actions)
        self._edges, seeing, self._wired = lay_out(
            self.hidden, self.wiring, self._spins.replicas, inputs
        )
        self._shapes = (1 + inputs, len(seeing) + 1), (acting, len(seeing) + 1)
        self.weights, self._rate_scales = np.zeros(
            (2, sum(map(np.prod, self._shapes)) + len(self._edges))
        )
        own, rate_scales = self._machine(self.weights), self._machine(self._rate_scales)
        rate_scales.by_state[:], rate_scales.by_action[:] = np.r_[seeing, 1], np.r_[self._wired, 1]
        rate_scales.by_state[0], rate_scales.couplings[:] = 1, self.coupling_rate
        rate_scales.by_action[:] *= self.action_rate
        # So that the scales are the spread of a hidden unit's field, however many units feed it.
        spreads = typical.var(axis=0).sum() ** 0.5 or 1, acting**0.5 if self._code else 1
        own.by_state[1:, :-1] = (
            rng.normal(0, self.state_scale / spreads[0], (inputs, len(seeing))) * seeing
        )
        own.by_action[:, :-1] = (
            rng.normal(0, self.action_scale / spreads[1], (acting, len(seeing))) * self._wired
        )
        own.by_state[0, :-1] = self.hidden_bias
        own.couplings[:] = rng.normal(0, self.coupling_scale, len(self._edges))
        some = (
            self._states_of(typical) @ own.by_state
            + rng.permuted(np.resize(self._any_actions(rng), (TYPICAL_STATES, acting)), axis=0)
            @ own.by_action
        )
        own.by_state[0, -1] = -own.values(some).mean()
        self._remeasured = False

    def _any_actions(self, rng: np.random.Generator) -> Array:
        if self._code:
            return rng.choice([-1.0, 1.0], (TYPICAL_STATES, len(self._code)))
        return np.eye(len(self.space.actions))

    def _machine(self, weights: Array) -> Machine:
        first, second = (rows * columns for rows, columns in self._shapes)
        by_state, by_action = weights[:first], weights[first : first + second]
        matrices = by_state.reshape(self._shapes[0]), by_action.reshape(self._shapes[1])
        return Machine(*matrices, self._edges, weights[first + second :], self._spins)

    def _states_of(self, inputs: Array) -> Array:
        return np.concatenate([np.ones((len(inputs), 1)), inputs - self._centre], axis=1)

    def _states(self, features: Array) -> Array:
        return self._states_of(self._vectors(features))

    @property
    def rate_scales(self) -> Array:
        rate_scales: Array = self._rate_scales
        return rate_scales

    @property
    def units(self) -> int:
        return len(self._centre) + sum(self.hidden) * len(self._code or self.space.actions)

    @property
    def size(self) -> int:
        return int(np.count_nonzero((self._rate_scales != 0) | (self.weights != 0)))

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self._sampler, own = cast(SpinBackend, backend), self._machine(self.weights)
        self._sampler.hold_temperature(self.beta)
        self._sampler.check_graph(own.stacked(own.by_state[:1]))
        if self._code and isinstance(backend, Annealer):
            backend.check_graph(own.with_free_action(np.eye(1, len(own.by_state)), self._wired))
        vars(self).pop("_decided", None)

    def remeasure(self) -> None:
        self._remeasured = True

    def idle_keys(self) -> dict[str, str]:
        keys = ("wiring", "coupling_scale", "coupling_rate") if len(self.hidden) == 1 else ()
        idle = dict.fromkeys(keys, "the machine has one hidden layer")
        drawing = self._code and not self.backend.closed_forms
        unused = () if drawing else ("chill", "test_draws")
        return idle | dict.fromkeys(unused, "no sampler draws the actions")

    def _all_values(self, machine: Machine, states: Array, sampled: bool) -> Array:
        """[state, action], for a list of actions."""
        sums = (states @ machine.by_state)[:, None] + machine.by_action
        if not sampled:
            return machine.values(sums)
        found = machine.sampled(self._sampler, sums.reshape(-1, sums.shape[2]))
        return -found.free_energy.reshape(sums.shape[:2])

    def _best(
        self, weights: Array, features: Array, forbidden: Array | None = None, draws: int = 0
    ) -> Array:
        """Without `draws`, by mean-field theory."""
        machine, states = self._machine(weights), self._states(features)
        if self._code is None:
            values = self._all_values(machine, states, draws > 0)
            values = values if forbidden is None else np.where(forbidden, -np.inf, values)
            best: Array = values.argmax(axis=1)
            return best
        if draws and isinstance(self._sampler, Annealer):
            copies, cold = np.tile(states, (draws, 1)), self.beta * self.chill
            tries = machine.drawn(self._sampler, copies, self._wired, cold)
            tries = tries.reshape(-1, len(states), len(self._code))
        else:
            tries = machine.climbed(states)
        return machine.best_of(states, self._code, tries)

    def best_actions(self, weights: Array, features: Array, forbidden: Array | None) -> Array:
        return self._best(weights, features, forbidden, draws=1)

    def values_of(
        self, weights: Array, features: Array, actions: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        machine, states = self._machine(weights), self._states(features)
        taken = self._code.spins(actions) if self._code else np.eye(len(machine.by_action))[actions]
        found = machine.sampled(
            self._sampler, states @ machine.by_state + taken @ machine.by_action
        )

        def gradient_of(slope: Array) -> Array:
            pulls = slope[:, None] * np.concatenate([found.spins, np.ones((len(slope), 1))], axis=1)
            parts = states.T @ pulls, taken.T @ pulls, slope @ found.pairs
            return np.concatenate([part.ravel() for part in parts])

        return -found.free_energy, gradient_of

    def later_values(self, both: Array, features: Array, forbidden: Array, wanted: Array) -> Array:
        """Only the value is sampled. Mean-field theory picks its action, which saves most reads."""
        values = np.zeros(len(features))
        if wanted.any():
            actions = self._best(both[0], features[wanted], forbidden[wanted])
            values[wanted] = self.values_of(both[1], features[wanted], actions)[0]
        return values

    def _decide(self, weights: Array, features: Array) -> Array:
        starts = range(0, len(features), STATES_AT_ONCE)
        return np.concatenate(
            [self._best(weights, features[i : i + STATES_AT_ONCE]) for i in starts]
        )

    def _values(self, weights: Array, features: Array) -> Array | None:
        if self._code:
            return None
        values = self._all_values(self._machine(weights), self._states(features), False)
        return values / (self.reward_scale or 1)

    def candidates(self, weights: Array) -> Candidates:
        return Deciders([(partial(self._decide, w), partial(self._values, w)) for w in weights])

    def decide(self, features: Array) -> Array:
        return self._decide(self.weights, features)

    def action_values(self, features: Array) -> Array | None:
        return self._values(self.weights, features)

    @cached_property
    def _decided(self) -> dict[bytes, Array]:
        return {}

    def decide_on_backend(self, features: Array) -> Array:
        """Each distinct input is sampled once, so that the tested policy is one that repeats."""
        if self._code is None and not self._remeasured:
            return self.decide(features)
        keys, known = [row.tobytes() for row in self._vectors(features)], self._decided
        if new := {key: row for key, row in zip(keys, features, strict=True) if key not in known}:
            actions = self._best(self.weights, np.array([*new.values()]), draws=self.test_draws)
            known.update(zip(new, actions, strict=True))
        return np.array([known[key] for key in keys])

    def parameters(self) -> Data:
        return super().parameters() | {"centre": self._centre}

    def load(self, parameters: Data) -> None:
        super().load(parameters)
        self._centre[:] = parameters["centre"]

    def _uncentred(self) -> Machine:
        machine = self._machine(self.weights.copy())
        machine.by_state[0] -= self._centre @ machine.by_state[1:]
        return machine

    def exports(self) -> dict[str, str | bytes]:
        return (
            {"policy.bqm.json": json.dumps(self.to_bqm().to_serializable())} if self._binary else {}
        )

    def to_bqm(self) -> Any:
        """The whole machine, where the encoding's units are on or off."""
        machine = self._uncentred()
        rows = np.concatenate([machine.by_state, machine.by_action * (2 if self._code else 1)])
        rows[0] -= machine.by_action.sum(axis=0) if self._code else 0
        names = [f"state_{unit}" for unit in range(len(self._centre))]
        names += [f"action_{unit}" for unit in range(len(machine.by_action))]
        bqm = whole_machine(machine.stacked(rows), names, rows[:, -1])
        bqm.offset += machine.ring.offset(sum(self.hidden)) if machine.ring else 0
        return bqm

    def source(self) -> str:
        return f"{self.encoding.vector_source()}\n\n{machine_source(self._uncentred(), self._code)}"
