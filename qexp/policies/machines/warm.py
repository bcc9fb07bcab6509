"""The Q-function of a warm Boltzmann machine, which `ddqn` trains like a network.

A warm machine's fields are about as large as its temperature, so its free energy is smooth in the
weights. Q(s, a) is minus that free energy, and its gradient is <h> and <h h'>, as in Jerbi et al.,
"Quantum enhancements for deep reinforcement learning in large spaces" (2021).
"""

import copy
from typing import Any, cast

import numpy as np

from qexp.backends.annealers.base import Annealer
from qexp.backends.base import Backend, SpinBackend
from qexp.core.arrays import Array
from qexp.encodings.base import Encoding, VectorEncoding
from qexp.envs.playing.masks import masked
from qexp.evaluation.actors import Decide, Prefer
from qexp.models.values import QFunction, WithGradient
from qexp.policies.machines.actions import ActionSpins, climbed
from qexp.policies.machines.keys import MachineKeys

TYPICAL_STATES, STATES_AT_ONCE = 256, 256
_LISTED = """def preferences(features):
    sums = plus(CONSTANT, vector(features), BY_STATE)
    return [settled(plus(sums, [1], [row]))[0] for row in BY_ACTION]


def decide(features):
    values = preferences(features)
    return values.index(max(values))
"""


class WarmValues(QFunction):
    """Gives listed actions a visible unit each, and an array of choices spins for a sampler."""

    def __init__(self, keys: MachineKeys, encoding: Encoding, rng: np.random.Generator) -> None:
        self._keys, self._encoding, space = keys, cast(VectorEncoding, encoding), encoding.space
        typical = self._encoding.vectors(
            space.typical_states(np.random.default_rng(0), TYPICAL_STATES)
        )
        #: Inputs are centred on their mean, or each would have to learn against the biases.
        self.centre = typical.mean(axis=0, dtype=float)
        self._binary = np.isin(typical, (0, 1)).all()
        self._action_spins = (
            ActionSpins(space.controls) if space.controls and not space.actions else None
        )
        self.model = model = keys.machine(
            len(self.centre), len(self._action_spins or space.actions)
        )
        self.weights = self._first_weights(typical, rng)
        self.rate_scales = np.ones(model.size)
        rates = model.links(self.rate_scales)
        rates.by_state[:, :-1], rates.couplings[:] = model.state_wires, keys.coupling_rate
        rates.by_action[:] = keys.action_rate * np.r_[model.action_wires, 1]
        self._remeasured = False

    def _first_weights(self, typical: Array, rng: np.random.Generator) -> Array:
        """Draw weights so that the scales are those of the fields, and typical values are 0."""
        keys, model = self._keys, self.model
        of_state = keys.state_scale / (typical.var(axis=0).sum() ** 0.5 or 1)
        of_action = keys.action_scale / (model.actions**0.5 if self._action_spins else 1)
        weights = model.first_weights(rng, (of_state, of_action, keys.coupling_scale))
        constant, shape = model.links(weights).constant, (TYPICAL_STATES, model.actions)
        constant[:-1] = keys.hidden_bias
        actions = rng.choice([-1.0, 1.0], shape) if self._action_spins else np.eye(model.actions)
        inputs = np.hstack([typical - self.centre, rng.permuted(np.resize(actions, shape), axis=0)])
        constant[-1] = -model.forward(weights, inputs).mean()
        return weights

    def _states(self, features: Array) -> Array:
        states: Array = self._encoding.vectors(features) - self.centre
        return states

    @property
    def size(self) -> int:
        """The number of weights that are in use."""
        return int(np.logical_or(self.rate_scales, self.weights).sum())

    def attach(self, backend: Backend) -> None:
        cast(SpinBackend, backend).hold_temperature(self._keys.beta)
        #: The sampler that draws arrays of choices, if there is one.
        self.annealer = backend if self._action_spins and isinstance(backend, Annealer) else None
        if self.annealer:
            self.annealer.check_graph(self.model.with_free_action(self.weights, self.centre[None]))
        self._decided: dict[bytes, Array] = {}

    def remeasure(self) -> None:
        """Have `decide_on_backend` sample listed actions too, from now on."""
        self._remeasured = True

    def _listed_values(self, weights: Array, features: Array, sampled: bool = False) -> Array:
        """Return the values [row, action], by mean-field theory unless `sampled`."""
        model = self.model
        sums = (
            model.state_sums(weights, self._states(features))[:, None]
            + model.links(weights).by_action
        )
        if not sampled:
            return model.settled(weights, sums)[0]
        return model.sampled(weights, sums.reshape(-1, sums.shape[2]))[0].reshape(sums.shape[:2])

    def best_actions(
        self, weights: Array, features: Array, masks: Array | None = None, draws: int = 1
    ) -> Array:
        """Return each row's best action, from so many sampler calls or by mean-field theory."""
        if self._action_spins is None:
            best: Array = masked(self._listed_values(weights, features, draws > 0), masks).argmax(1)
            return best
        model, states = self.model, self._states(features)
        sums = model.state_sums(weights, states)
        if draws and self.annealer:
            calls = self.annealer.in_calls(
                model.with_free_action(weights, np.tile(states, (draws, 1)))
            )
            chilled = self._keys.beta * self._keys.chill
            reads = [self.annealer.spins(call, chilled)[..., -model.actions :] for call in calls]
            attempts = np.concatenate(reads, axis=1).reshape(-1, len(states), model.actions)
        else:
            attempts = climbed(model, weights, sums)
        actions = self._action_spins.actions(attempts)
        clamped = sums + self._action_spins.spins(actions) @ model.links(weights).by_action
        chosen = model.settled(weights, clamped)[0].argmax(axis=0)
        return np.asarray(actions[chosen, np.arange(len(states))])

    def values_of(self, weights: Array, features: Array, actions: Array) -> WithGradient:
        taken = (
            self._action_spins.spins(actions)
            if self._action_spins
            else np.eye(self.model.actions)[actions]
        )
        inputs = np.hstack([self._states(features), taken])
        values, pullback = self.model.backpropagate(weights, inputs)
        return values[:, 0], lambda slopes: pullback(slopes[:, None]).weights

    def next_values(
        self, both: Array, features: Array, masks: Array | None, wanted: Array
    ) -> Array:
        """Sample only the value. Mean-field theory picks the action, which saves most reads."""
        values = np.zeros(len(features))
        if wanted.any():
            actions = self.best_actions(
                both[0], features[wanted], None if masks is None else masks[wanted], draws=0
            )
            values[wanted] = self.values_of(both[1], features[wanted], actions)[0]
        return values

    def deciders(self, weights: Array) -> tuple[Decide, Prefer]:
        """Return `decide` and `action_values` of the same machine with other weights."""
        other = copy.copy(self)
        other.weights = weights
        return other.decide, other.action_values

    def decide(self, features: Array) -> Array:
        blocks = np.split(features, range(STATES_AT_ONCE, len(features), STATES_AT_ONCE))
        return np.concatenate([self.best_actions(self.weights, block, draws=0) for block in blocks])

    def action_values(self, features: Array) -> Array | None:
        if self._action_spins:
            return None
        return self._listed_values(self.weights, features) / self._keys.reward_scale

    def decide_on_backend(self, features: Array) -> Array:
        """Sample each distinct input once, so that the tested policy repeats its decisions."""
        if self._action_spins is None and not self._remeasured:
            return self.decide(features)
        keys, known = [row.tobytes() for row in self._encoding.vectors(features)], self._decided
        if new := {key: row for key, row in zip(keys, features, strict=True) if key not in known}:
            rows = np.array([*new.values()])
            actions = self.best_actions(self.weights, rows, draws=self._keys.test_draws)
            known.update(zip(new, actions, strict=True))
        return np.array([known[key] for key in keys])

    def _uncentred(self, action_gain: float = 1, action_shift: float = 0) -> Array:
        """Return weights for the encoding's own vectors, which are not centred."""
        gain = np.repeat([1, action_gain], [self.model.states, self.model.actions])
        shift = np.r_[-self.centre, np.full(self.model.actions, action_shift)]
        return self.model.substituted(self.weights, gain[:, None], shift[:, None])

    def to_bqm(self) -> Any:
        """Return the machine as a dimod model, or None if its inputs are not all 0 or 1."""
        weights = self._uncentred(2, -1) if self._action_spins else self._uncentred()
        return self.model.to_bqm(weights) if self._binary else None

    def source(self) -> str:
        deciding = self._action_spins.source() if self._action_spins else _LISTED
        return "\n\n".join(
            [self._encoding.vector_source(), self.model.source(self._uncentred()), deciding]
        )
