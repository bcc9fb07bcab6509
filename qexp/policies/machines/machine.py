"""A warm machine's arithmetic, for one vector of weights."""

from dataclasses import dataclass

import numpy as np

from qexp.backends.annealer import Annealer
from qexp.backends.base import SpinBackend
from qexp.core.arrays import Array
from qexp.policies.machines.actions import ActionSpins
from qexp.quantum.ising import Ising, Replicas, Thermal
from qexp.quantum.mean_field import Spins

#: The search for an action without a sampler: from how many starts, and for how many steps.
STARTS, CLIMBS = 8, 3


@dataclass(frozen=True)
class Machine:
    """A value is minus the free energy of the hidden spins, with the visible units clamped."""

    #: [visible unit, hidden unit], and a last column of the visible units' biases. The first of
    #: the state's units is always on, so its row holds the hidden units' biases.
    by_state: Array
    by_action: Array
    edges: Array
    couplings: Array
    spins: Spins

    @property
    def ring(self) -> Replicas | None:
        own = self.spins
        return Replicas(own.replicas, own.field, own.beta) if own.replicas > 1 else None

    def model(self, sums: Array) -> Ising:
        """`sums` has a row for each clamped machine: its fields, and then its bias."""
        return Ising(sums[:, :-1], self.edges, self.couplings)

    def stacked(self, sums: Array) -> Ising:
        """The classical model that a backend is given."""
        return self.ring.stack(self.model(sums)) if self.ring else self.model(sums)

    def sampled(self, backend: SpinBackend, sums: Array) -> Thermal:
        """With the free energy as far as the samples' averages tell it. Equal rows share theirs."""
        _, first, copies = np.unique(
            sums @ np.sqrt(np.arange(2, sums.shape[1] + 2)), return_index=True, return_inverse=True
        )
        model, found = (
            self.model(sums[first]),
            backend.averages(self.stacked(sums[first]), self.spins.beta),
        )
        found = self.ring.unstack(model, found) if self.ring else found
        energies = self.spins.free_energy(model, found) - sums[first, -1]
        return Thermal(energies[copies], found.spins[copies], found.pairs[copies])

    def values(self, sums: Array) -> Array:
        """Without a sampler, for [..., field or bias]."""
        energies, _ = self.spins.settled(self.model(sums.reshape(-1, sums.shape[-1])))
        values: Array = sums[..., -1] - energies.reshape(sums.shape[:-1])
        return values

    def best_of(self, states: Array, code: ActionSpins, spins: Array) -> Array:
        """The action with the highest value, from [try, state, action spin]."""
        actions = code.actions(spins)
        values = self.values(states @ self.by_state + code.spins(actions) @ self.by_action)
        best: Array = actions[values.argmax(axis=0), np.arange(len(states))]
        return best

    def climbed(self, states: Array) -> Array:
        """Good action spins [try, state, action spin], without a sampler.

        Each try starts from the action that one of the most responsive hidden units asks for.
        """
        sums, weights = states @ self.by_state, self.by_action[:, :-1]
        leading = np.argsort(-sums[:, :-1] - abs(weights).sum(axis=0), kind="stable")[:, :STARTS]
        spins: Array = np.where(weights.T[leading.T] > 0, 1.0, -1.0)
        for _ in range(CLIMBS):
            clamped = (sums + spins @ self.by_action).reshape(-1, sums.shape[1])
            pull = self.spins.settled(self.model(clamped))[1] @ weights.T + self.by_action[:, -1]
            spins = np.where(pull > 0, 1.0, -1.0).reshape(spins.shape)
        return spins

    def with_free_action(self, states: Array, wired: Array) -> Ising:
        """The action's spins follow the hidden ones, and every replica feels the same action."""
        hidden, copies = self.stacked(states @ self.by_state), self.spins.replicas
        unit, spin = np.nonzero(np.tile(wired, copies)[:, None].repeat(len(self.by_action), 1))
        links = np.column_stack([unit, hidden.fields.shape[1] + spin])
        strengths = self.by_action[spin, unit % len(wired)] / copies
        fields = np.hstack([hidden.fields, np.tile(self.by_action[:, -1], (len(states), 1))])
        return Ising(
            fields, np.concatenate([hidden.edges, links]), np.r_[hidden.couplings, strengths]
        )

    def drawn(self, annealer: Annealer, states: Array, wired: Array, beta: float) -> Array:
        """Action spins [read, state, action spin], with only the state clamped."""
        batches = annealer.in_calls(self.with_free_action(states, wired))
        reads = [annealer.spins(each, beta)[..., -len(self.by_action) :] for each in batches]
        return np.concatenate(reads, axis=1)
