"""The free energy of spins in a transverse field, by replicas, averages or mean-field theory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qexp.core.arrays import Array
from qexp.quantum.ising import Ising, Thermal

#: The damped iterations toward the mean-field fixed point.
ROUNDS = 6
_POINTS, _SATURATED = 2000, 8.0


@dataclass(frozen=True)
class Spins:
    """Spins at inverse temperature `beta`, in a transverse field taken as `replicas` copies.

    The copies form a ring. This is the Suzuki-Trotter decomposition: Suzuki, "Relationship between
    d-dimensional quantal spin systems and (d+1)-dimensional Ising systems" (1976).
    """

    beta: float
    field: float = 0
    replicas: int = 1

    def stack(self, model: Ising) -> Ising:
        """Return the classical model that stands for `model` in the transverse field."""
        if not self.field:
            return model
        spins, count = model.fields.shape[1], self.replicas
        within = (model.edges + spins * np.arange(count)[:, None, None]).reshape(-1, 2)
        ring = np.arange(spins * count)
        between = np.sort(np.column_stack([ring, np.roll(ring, -spins)]))
        strength = -math.log(math.tanh(self.field * self.beta / count)) / (2 * self.beta)
        couplings = np.r_[np.tile(model.couplings / count, count), np.full(len(ring), strength)]
        return Ising(np.tile(model.fields / count, count), np.r_[within, between], couplings)

    def offset(self, spins: int) -> float:
        """Return what the stacked model's free energy lacks of the quantum one."""
        if not self.field:
            return 0
        weight = math.log(math.sinh(2 * self.beta * self.field / self.replicas) / 2)
        return -spins * self.replicas * weight / (2 * self.beta)

    def thermal(self, model: Ising, measure: Callable[[Ising, float], Thermal]) -> Thermal:
        """Return the thermal values of `model` in the field, from those of its stacked model.

        Args:
            model: The machines.
            measure: It takes a classical model and beta to thermal values, as a backend does.
        """
        stacked = measure(self.stack(model), self.beta)
        if not self.field:
            return stacked
        machines, spins = model.fields.shape
        within = stacked.pairs[:, : self.replicas * len(model.edges)]
        return Thermal(
            stacked.free_energy + self.offset(spins),
            stacked.spins.reshape(machines, self.replicas, -1).mean(axis=1),
            within.reshape(machines, self.replicas, -1).mean(axis=1),
        )

    def alone(self, fields: Array) -> tuple[Array, Array]:
        """Return the free energy and the average of a spin that feels only its field."""
        exponent = abs(fields) * self.beta
        if self.field:
            # The ring's transfer matrix has the eigenvalues exp(+-log_eigenvalue).
            part = np.minimum(exponent / self.replicas, 20)
            mixing = math.cosh(self.beta * self.field / self.replicas)
            rise = np.sinh(part) * mixing
            height = np.sqrt(rise * rise + (mixing * mixing - 1) + 1e-30)
            log_eigenvalue = np.arcsinh(height)
            exponent += self.replicas * (log_eigenvalue - part)
            mean = np.copysign(np.tanh(exponent) * rise / height, fields)
        else:
            mean = np.tanh(fields * self.beta)
        return -(exponent + np.log1p(np.exp(-2 * np.minimum(exponent, 20)))) / self.beta, mean

    @cached_property
    def _entropy_terms(self) -> tuple[Array, Array]:
        """For each average, the part of a spin's free energy that its field does not explain."""
        fields = np.linspace(0, _SATURATED * self.replicas / self.beta, _POINTS)
        free_energies, means = self.alone(fields)
        return means, free_energies + fields * means

    def free_energy(self, model: Ising, measured: Thermal) -> Array:
        """Estimate the free energies from averages, exactly to second order in the couplings.

        A free energy is least at the true averages, so errors in them enter only as their squares.
        """
        spins, (lower, upper) = measured.spins, model.edges.T
        each = np.interp(abs(spins), *self._entropy_terms) - model.fields * spins
        # A correlation's entropy costs half of the energy that it gains.
        pairs = measured.pairs + spins[:, lower] * spins[:, upper]
        energies: Array = each.sum(axis=1) - pairs @ model.couplings / 2
        return energies

    def settled(self, model: Ising) -> tuple[Array, Array]:
        """Return free energies and averages by mean-field theory, with Onsager's reaction term."""
        # Single precision is several times faster, and is far finer than any sampler.
        fields = model.fields.astype(np.float32)
        energies, means = self.alone(fields)
        if not len(model.edges):
            return energies.sum(axis=1), means
        matrix = np.zeros((fields.shape[1],) * 2, np.float32)
        matrix[*model.edges.T] = model.couplings
        matrix += matrix.T
        for _ in range(ROUNDS):
            means = (means + self.alone(fields + means @ matrix)[1]) / 2
        from_neighbours = means @ matrix
        energies, means = self.alone(fields + from_neighbours)
        variances = 1 - means * means
        energies += means * (from_neighbours - means @ matrix / 2)
        energies -= self.beta / 4 * variances * (variances @ (matrix * matrix))
        return energies.sum(axis=1), means

    def source(self) -> str:
        """Return standard-library Python that defines `settled(sums)`, given the list COUPLINGS."""
        return f'''BETA, FIELD, REPLICAS = {self.beta!r}, {self.field!r}, {self.replicas}


def alone(field):
    """Minus the free energy, and the average, of a spin that feels only its field."""
    whole = abs(field) * BETA / REPLICAS
    part, mixing = min(whole, 20), math.cosh(BETA * FIELD / REPLICAS)
    turn = math.acosh(math.cosh(part) * mixing) if FIELD else part
    whole = REPLICAS * (whole - part + turn)
    mean = math.tanh(whole) * math.sinh(part) * mixing / max(math.sinh(turn), 1e-12)
    return (whole + math.log1p(math.exp(-2 * whole))) / BETA, math.copysign(mean, field)


def pushes(means):
    pushed = [0] * len(means)
    for i, j, coupling in COUPLINGS:
        pushed[i], pushed[j] = pushed[i] + coupling * means[j], pushed[j] + coupling * means[i]
    return pushed


def settled(sums):
    """The value and the hidden units' averages, by mean-field theory."""
    *fields, value = sums
    means = [alone(field)[1] for field in fields]
    for _ in range({ROUNDS} if COUPLINGS else 0):
        means = [(m + alone(f + p)[1]) / 2 for m, f, p in zip(means, fields, pushes(means))]
    pushed = pushes(means)
    values, means = zip(*(alone(field + push) for field, push in zip(fields, pushed)))
    value += sum(values) - sum(map(math.prod, zip(means, pushed)))
    for i, j, coupling in COUPLINGS:
        value += coupling * means[i] * means[j]
        value += BETA / 2 * coupling**2 * (1 - means[i] ** 2) * (1 - means[j] ** 2)
    return value, means
'''
