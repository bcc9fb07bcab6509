import itertools
import math

import dimod
import numpy as np
import pytest
from scipy.special import logsumexp

from qexp.backends.exact import Exact
from qexp.models.boltzmann import Boltzmann
from qexp.quantum.mean_field import Spins

MACHINES = {
    "restricted": ([4], False, Spins(1.5)),
    "deep": ([3, 2], True, Spins(1.5)),
    "quantum": ([2, 1], False, Spins(1.5, 0.7, 3)),
}
INPUTS = np.array([*itertools.product((0.0, 1.0), repeat=4)])


@pytest.fixture(params=MACHINES)
def machine(request):
    model, rng = Boltzmann(2, 2, *MACHINES[request.param]), np.random.default_rng(0)
    model.attach(Exact())
    return model, model.first_weights(rng, (0.5, 0.5, 0.03)) + rng.normal(0, 0.02, model.size)


def test_the_output_is_minus_the_free_energy_by_brute_force(machine):
    model, weights = machine
    expected, names = [], ["state_0", "state_1", "action_0", "action_1"]
    for row in INPUTS:
        bqm = model.to_bqm(weights)
        bqm.fix_variables(dict(zip(names, 2 * row - 1, strict=True)))
        expected.append(logsumexp(-1.5 * dimod.ExactSolver().sample(bqm).record.energy) / 1.5)
    assert model.backpropagate(weights, INPUTS)[0].ravel() == pytest.approx(expected, abs=1e-3)
    assert model.ideal(weights[None], INPUTS).ravel() == pytest.approx(expected, abs=5e-3)


def test_gradients_in_weights_and_inputs_are_finite_differences(machine):
    (model, weights), slopes = machine, np.linspace(-1, 1.5, len(INPUTS))[:, None] / 8

    def rise(in_weights, in_inputs):
        up, down = (
            model.backpropagate(weights + s * in_weights, INPUTS + s * in_inputs)[0]
            for s in (1, -1)
        )
        return ((up - down) * slopes).ravel() / 0.04

    found = model.backpropagate(weights, INPUTS, in_inputs=True)[1](slopes)
    in_weights = [rise(step, 0).sum() for step in 0.02 * np.eye(model.size)]
    assert found.weights == pytest.approx(in_weights, abs=5e-3)
    in_inputs = np.column_stack([rise(0, step) for step in 0.02 * np.eye(4)])
    assert found.inputs == pytest.approx(in_inputs, abs=5e-3)


def test_the_source_gives_the_ideal_outputs(machine):
    (model, weights), names = machine, {"math": math}
    exec(model.source(weights), names)
    outputs = np.array([names["outputs"](row) for row in INPUTS.tolist()])
    assert outputs == pytest.approx(model.ideal(weights[None], INPUTS)[0], abs=1e-5)
