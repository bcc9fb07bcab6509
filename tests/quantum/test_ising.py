import copy
import functools
import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from qexp.backends.annealers.base import cooling
from qexp.backends.neal import Neal
from qexp.backends.sqa import PathIntegral
from qexp.core.cost import Cost
from qexp.quantum.ising import Ising, exact_thermal
from qexp.quantum.mean_field import Spins

BETA = 2.0


def random_model(spins, scale=0.4, machines=1, seed=0):
    rng = np.random.default_rng(seed)
    edges = np.array(list(itertools.combinations(range(spins), 2)))
    return Ising(rng.normal(0, scale, (machines, spins)), edges, rng.normal(0, scale, len(edges)))


def energies(model, machine=0):
    states = np.array(list(itertools.product([1, -1], repeat=model.fields.shape[1])))
    pairs = states[:, model.edges[:, 0]] * states[:, model.edges[:, 1]]
    return states, pairs, -states @ model.fields[machine] - pairs @ model.couplings


def quantum_state(model, field):
    """The free energy and the chances of the z basis, by exact diagonalisation."""
    spins = model.fields.shape[1]
    hamiltonian = np.diag(energies(model)[2])
    for spin in range(spins):
        factors = [1 - np.eye(2) if other == spin else np.eye(2) for other in range(spins)]
        hamiltonian -= field * functools.reduce(np.kron, factors)
    levels, vectors = np.linalg.eigh(hamiltonian)
    log_z = logsumexp(-BETA * levels)
    return -log_z / BETA, vectors**2 @ np.exp(-BETA * levels - log_z)


def ready(backend):
    backend.setup(np.random.default_rng(0), Cost(), None)
    return backend


@pytest.mark.parametrize("scale", [0.4, 30])
@pytest.mark.parametrize("coupled", [True, False])
def test_exact_values_match_enumeration(scale, coupled):
    model = random_model(6, scale, machines=2)
    if not coupled:
        model = Ising(model.fields, model.edges[:0], model.couplings[:0])
    thermal = exact_thermal(model, BETA)
    for machine in range(2):
        states, pairs, energy = energies(model, machine)
        log_z = logsumexp(-BETA * energy)
        chances = np.exp(-BETA * energy - log_z)
        assert thermal.free_energy[machine] == pytest.approx(-log_z / BETA)
        assert thermal.spins[machine] == pytest.approx(chances @ states, abs=1e-9)
        assert thermal.pairs[machine] == pytest.approx(chances @ pairs, abs=1e-9)


def test_replica_averages_are_the_gradient_of_the_free_energy():
    model, ring = random_model(3), Spins(BETA, 0.5, 4)

    def thermal(field=0.0, coupling=0.0):
        fields, couplings = (
            model.fields + np.eye(3)[1] * field,
            model.couplings + np.eye(3)[2] * coupling,
        )
        moved = Ising(fields, model.edges, couplings)
        return ring.thermal(moved, exact_thermal)

    here = thermal()
    for change, mean in (("field", here.spins[0, 1]), ("coupling", here.pairs[0, 2])):
        slope = (thermal(**{change: 1e-6}).free_energy - here.free_energy)[0] / 1e-6
        assert -slope == pytest.approx(mean, abs=1e-4)


def test_replicas_approach_the_quantum_free_energy():
    model = random_model(3)
    errors = []
    for count in (2, 8, 32):
        ring = Spins(BETA, 0.5, count)
        stacked = ring.thermal(model, exact_thermal)
        errors.append(abs(stacked.free_energy[0] - quantum_state(model, 0.5)[0]))
    assert errors == sorted(errors, reverse=True) and errors[-1] < 1e-3


@pytest.mark.parametrize(
    ("backend", "field"),
    [
        (Neal(reads=6000, sweeps=60), 0),
        (PathIntegral(reads=8000, sweeps=40, start_field=1, end_field=0), 0),
        (PathIntegral(reads=8000, sweeps=40, start_field=1, end_field=0.7), 0.7),
    ],
)
def test_samples_follow_the_exact_distribution(backend, field):
    model = random_model(4)
    spins = ready(backend).spins(model, BETA)[:, 0]
    counts = np.bincount((spins < 0) @ [8, 4, 2, 1], minlength=16)
    assert abs(counts / len(spins) - quantum_state(model, field)[1]).sum() / 2 < 0.035


def test_the_estimate_holds_where_counting_samples_would_fail():
    weak = np.random.default_rng(0).normal(0, 0.1, (3, 8))
    model = Spins(BETA, 0.5, 5).stack(Ising(weak, np.empty((0, 2), int), np.empty(0)))
    exact = exact_thermal(model, BETA)
    estimate = ready(Neal(reads=400, sweeps=40)).thermal(model, BETA)
    energy = -(exact.spins * model.fields).sum(axis=1) - exact.pairs @ model.couplings
    assert (BETA * (energy - exact.free_energy) > 2 * np.log(400)).all()
    assert estimate.free_energy == pytest.approx(exact.free_energy, abs=0.6)


def test_neal_gives_what_oceans_own_sampler_does():
    from dwave.samplers import SimulatedAnnealingSampler

    model, backend = random_model(5, machines=3), ready(Neal(reads=20, sweeps=6))
    rng = copy.deepcopy(backend.rng)
    theirs = SimulatedAnnealingSampler().sample(
        model.to_bqm(),
        beta_schedule_type="custom",
        beta_schedule=cooling(model, BETA, 6),
        initial_states=rng.integers(2, size=(20, 15), dtype="i1") * 2 - 1,
        proposal_acceptance_criteria="Gibbs",
        seed=int(rng.integers(2**31)),
    )
    ours = backend.sample(model, BETA)
    assert np.array_equal(ours.record.sample, theirs.record.sample)
    assert ours.record.energy == pytest.approx(theirs.record.energy)
