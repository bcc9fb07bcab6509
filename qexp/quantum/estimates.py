"""Estimates of an Ising model's thermal values from Boltzmann samples [read, machine, spin]."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.quantum.ising import Ising, Thermal


@kernel
def _chib(samples: Array, fields: Array, edges: Array, couplings: Array, beta: float) -> Array:
    reads, machines, count = samples.shape
    free_energies, energies, logs = np.empty(machines), np.empty(reads), np.empty(reads)
    local_fields, from_earlier = np.empty((reads, count)), np.empty(count)
    for machine in range(machines):
        # In a sweep, the later spins still have the sample's values.
        for read in range(reads):
            spins, energies[read] = samples[read, machine], 0
            local_fields[read] = fields[machine]
            for edge in range(len(edges)):
                local_fields[read, edges[edge, 0]] += couplings[edge] * spins[edges[edge, 1]]
            for spin in range(count):
                energies[read] -= local_fields[read, spin] * spins[spin]
        # And the earlier ones already have those of the best sample.
        anchor, from_earlier[:] = samples[energies.argmin(), machine], 0
        for edge in range(len(edges)):
            from_earlier[edges[edge, 1]] += couplings[edge] * anchor[edges[edge, 0]]
        for read in range(reads):
            logs[read] = 0
            for spin in range(count):
                against = -2 * beta * anchor[spin] * (local_fields[read, spin] + from_earlier[spin])
                if against > -40:
                    logs[read] -= max(against, 0) + np.log1p(np.exp(-abs(against)))
        log_probability = logs.max() + np.log(np.exp(logs - logs.max()).mean())
        free_energies[machine] = energies.min() + log_probability / beta
    return free_energies


def averages_of(model: Ising, samples: Array) -> Thermal:
    """Return the means of spins and of coupled pairs over the reads, with NaN free energies."""
    spins = np.ascontiguousarray(samples.T, np.int8)
    lower, upper = spins[model.edges.T]
    pairs = (lower * upper).mean(axis=2).T.copy()
    return Thermal(np.full(len(pairs), np.nan), spins.mean(axis=2).T.copy(), pairs)


def estimate_thermal(model: Ising, beta: float, samples: Array) -> Thermal:
    """Estimate the averages, and the free energies by Chib's method.

    See Chib, "Marginal likelihood from the Gibbs output" (1995). F = E(c) + ln P(c) / beta holds
    for any state c. Counting would find P(c) only among a few spins. But a Gibbs sweep preserves
    the distribution, so P(c) is also the samples' mean probability of sweeping to c, and that is
    known in closed form for any number of spins.

    Args:
        model: The machines.
        beta: The inverse temperature at which they were sampled.
        samples: Spins of 1 and -1, as [read, machine, spin].

    Returns:
        Their free energies and averages.
    """
    samples, edges = np.ascontiguousarray(samples, np.int8), model.edges.astype(np.uint32, "C")
    free_energy = _chib(samples, model.fields, edges, model.couplings, float(beta))
    return averages_of(model, samples)._replace(free_energy=free_energy)
