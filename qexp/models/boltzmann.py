"""A Boltzmann machine, whose one output is minus the free energy of its hidden spins.

Sallans and Hinton, "Reinforcement learning with factored states and actions" (2004), and with a
transverse field, Crawford et al., "Reinforcement learning using quantum Boltzmann machines" (2018).
"""

from collections.abc import Callable
from functools import partial
from pprint import pformat
from typing import Any, NamedTuple, cast

import numpy as np

from qexp.backends.base import Backend, SpinBackend
from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.core.gradients import ForwardPass, Gradient
from qexp.models.base import Model
from qexp.quantum.ising import Ising
from qexp.quantum.mean_field import Spins

MAX_SPINS, MAX_LINKS = 1024, 10**7


class Links(NamedTuple):
    """Views of a machine's weights.

    A visible unit's row has its link to each hidden spin, and then its bias. `couplings` has a
    number for each edge between hidden spins.
    """

    #: The row of a unit that is always on: the hidden spins' biases, and the output's.
    constant: Array
    by_state: Array
    by_action: Array
    couplings: Array


class Boltzmann(Model):
    """A machine whose visible units are clamped to the inputs: the state's, then the action's.

    A clamped machine is given by its `sums`: the field on each hidden spin, and then a bias.

    Args:
        states: The number of visible units for the state.
        actions: The number of visible units for the action.
        hidden: The number of spins in each hidden layer.
        layered: Whether the state reaches only the first layer, and the action only the last.
        spins: The temperature and the transverse field.

    Raises:
        InputError: The machine is too large.
    """

    def __init__(
        self, states: int, actions: int, hidden: list[int], layered: bool, spins: Spins
    ) -> None:
        if sum(hidden) * spins.replicas > MAX_SPINS or sum(hidden) * states > MAX_LINKS:
            raise InputError(
                f"A machine is limited to {MAX_SPINS} spins, replicas included, and 10 million "
                "weights. Make policy.hidden smaller."
            )
        self.states, self.actions, self.hidden, self.spins = states, actions, sum(hidden), spins
        layer = np.repeat(np.arange(len(hidden)), hidden)
        self.edges = np.argwhere(layer[:, None] + 1 == layer)
        #: Which hidden spins are linked to the state's units, and which to the action's.
        self.state_wires = (layer == 0) | (not layered)
        self.action_wires = (layer == layer[-1]) | (not layered)
        self.size = (1 + states + actions) * (self.hidden + 1) + len(self.edges)
        self.units = states + self.hidden * actions

    def _rows(self, weights: Array) -> Array:
        return weights[: self.size - len(self.edges)].reshape(-1, self.hidden + 1)

    def links(self, weights: Array) -> Links:
        """Return named views of `weights`, through which they can also be changed."""
        rows, end = self._rows(weights), 1 + self.states
        return Links(rows[0], rows[1:end], rows[end:], weights[rows.size :])

    def first_weights(
        self,
        rng: np.random.Generator,
        scales: tuple[float, float, float] = (1, 1, 1),
        draw_actions: Callable[[tuple[int, int]], Array] | None = None,
    ) -> Array:
        """Draw the weights that training starts from.

        Args:
            rng: The source of randomness.
            scales: The standard deviations of the state's links, the action's and the couplings.
            draw_actions: It draws the action's links for a shape, in place of normal numbers.

        Returns:
            The weights, as a flat array.
        """
        weights, (of_state, of_action, of_couplings) = np.zeros(self.size), scales
        links, draw = self.links(weights), draw_actions or rng.standard_normal
        links.by_state[:, :-1] = (
            rng.normal(0, of_state, (self.states, self.hidden)) * self.state_wires
        )
        links.by_action[:, :-1] = of_action * draw((self.actions, self.hidden)) * self.action_wires
        links.couplings[:] = rng.normal(0, of_couplings, len(self.edges))
        return weights

    def attach(self, backend: Backend) -> None:
        self.backend = cast(SpinBackend, backend)
        self.backend.check_graph(self.stacked(np.ones(self.size), np.ones((1, self.hidden + 1))))

    def state_sums(self, weights: Array, states: Array) -> Array:
        """Return the sums [row, sum] with only the state's units clamped."""
        sums: Array = _with_constant(states) @ self._rows(weights)[: 1 + self.states]
        return sums

    def _sums(self, weights: Array, inputs: Array) -> Array:
        by_action = inputs[:, self.states :] @ self.links(weights).by_action
        sums: Array = self.state_sums(weights, inputs[:, : self.states]) + by_action
        return sums

    def clamped(self, weights: Array, sums: Array) -> Ising:
        """Return the Ising model of the hidden spins, with a machine for each row of `sums`."""
        return Ising(sums[:, :-1].copy(), self.edges, self.links(weights).couplings)

    def stacked(self, weights: Array, sums: Array) -> Ising:
        """Return the classical model for a backend, with replicas for a transverse field."""
        return self.spins.stack(self.clamped(weights, sums))

    def sampled(self, weights: Array, sums: Array) -> tuple[Array, Array, Array]:
        """Return each row's output, <h> and <h h'>, from samples that equal rows share."""
        keys = sums @ np.sqrt(np.arange(2, sums.shape[1] + 2))
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        ising = self.clamped(weights, sums[first])
        found = self.spins.thermal(ising, self.backend.averages)
        outputs = sums[first, -1] - self.spins.free_energy(ising, found)
        return outputs[copies], found.spins[copies], found.pairs[copies]

    def settled(self, weights: Array, sums: Array) -> tuple[Array, Array]:
        """Return the outputs [...] and <h> [..., spin] of sums [..., sum] by mean-field theory."""
        energy, means = self.spins.settled(self.clamped(weights, sums.reshape(-1, sums.shape[-1])))
        return sums[..., -1] - energy.reshape(sums.shape[:-1]), means.reshape(*sums.shape[:-1], -1)

    def forward(self, weights: Array, inputs: Array) -> Array:
        """Return the outputs by mean-field theory. Only `backpropagate` samples."""
        return self.settled(weights, self._sums(weights, inputs))[0][:, None]

    def backpropagate(self, weights: Array, inputs: Array, in_inputs: bool = False) -> ForwardPass:
        outputs, spins, pairs = self.sampled(weights, self._sums(weights, inputs))

        def pullback(slopes: Array) -> Gradient:
            in_sums = slopes * np.column_stack([spins, np.ones(len(spins))])
            states, actions = _with_constant(inputs[:, : self.states]), inputs[:, self.states :]
            parts = states.T @ in_sums, actions.T @ in_sums, slopes[:, 0] @ pairs
            back = in_sums @ self._rows(weights)[1:].T if in_inputs else None
            return Gradient(np.concatenate(parts, axis=None), back)

        return outputs[:, None], pullback

    def with_free_action(self, weights: Array, states: Array) -> Ising:
        """Return the model in which only the state is clamped, for a sampler to draw actions.

        The action's spins come after the hidden ones, and every replica feels the same action.
        """
        hidden = self.stacked(weights, self.state_sums(weights, states))
        by_action, copies = self.links(weights).by_action, self.spins.replicas
        unit, spin = np.nonzero(np.tile(self.action_wires, (self.actions, copies)).T)
        edges = np.column_stack([unit, hidden.fields.shape[1] + spin])
        return Ising(
            np.hstack([hidden.fields, np.tile(by_action[:, -1], (len(states), 1))]),
            np.r_[hidden.edges, edges],
            np.r_[hidden.couplings, by_action[spin, unit % self.hidden] / copies],
        )

    def substituted(self, weights: Array, gain: Array | float, shift: Array) -> Array:
        """Return weights that give for x what these give for gain * x + shift [input, sum]."""
        changed = weights.copy()
        rows = self._rows(changed)
        rows[0] += (shift * rows[1:]).sum(axis=0)
        rows[1:] *= gain
        return changed

    def to_bqm(self, weights: Array) -> Any:
        """Return the whole machine for dimod. A visible spin is +1 for an input of 1, else -1."""
        rows = self._rows(self.substituted(weights, 0.5, np.array(0.5)))
        ising = self.stacked(weights, rows)
        bqm = ising.take(slice(1)).to_bqm()
        bqm.relabel_variables({spin: f"hidden_{spin}" for spin in bqm.variables})
        bqm.offset += self.spins.offset(self.hidden) - rows[0, -1]
        names = [f"state_{unit}" for unit in range(self.states)]
        names += [f"action_{unit}" for unit in range(self.actions)]
        for name, bias, links in zip(names, rows[1:, -1], ising.fields[1:], strict=True):
            bqm.add_linear(name, -bias)
            bqm.add_quadratic_from((name, f"hidden_{j}", -links[j]) for j in np.flatnonzero(links))
        return bqm

    def source(self, weights: Array) -> str:
        shown, links = partial(pformat, compact=True, width=100), self.links(weights)
        pairs = zip(self.edges.tolist(), links.couplings.tolist(), strict=True)
        return f"""# A unit's link to each hidden spin, then its bias. The first unit is always on.
CONSTANT = {shown(links.constant.tolist())}
BY_STATE = {shown(links.by_state.tolist())}
BY_ACTION = {shown(links.by_action.tolist())}
COUPLINGS = {shown([(*edge, coupling) for edge, coupling in pairs])}
{self.spins.source()}

def plus(sums, units, rows):
    return [total + sum(u * row[j] for u, row in zip(units, rows)) for j, total in enumerate(sums)]


def outputs(inputs):
    return [settled(plus(CONSTANT, inputs, BY_STATE + BY_ACTION))[0]]
"""


def _with_constant(states: Array) -> Array:
    return np.column_stack([np.ones(len(states)), states])
