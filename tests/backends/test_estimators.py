import functools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qexp.backends.aer import Aer
from qexp.backends.aer_shots import AerShots
from qexp.backends.exact import Exact
from qexp.circuits import shifts
from qexp.circuits.simulator import Simulator
from qexp.core.cost import Cost
from tests.circuits.generated import case_of, cases


def estimator_on(backend, case):
    backend.setup(np.random.default_rng(0), Cost(), Path())
    return backend.estimator(Simulator(case.ours))


@settings(max_examples=15)
@given(cases(most_qubits=4, most_gates=8))
def test_the_shift_rule_on_aer_gives_qiskits_finite_differences(case):
    values, pullback = estimator_on(Aer(), case).backpropagate(case.weights, case.inputs, True)
    assert values == pytest.approx(case.by_qiskit(case.weights, case.inputs), abs=1e-5)
    for ours, expected in zip(pullback(case.slopes), case.finite_differences(), strict=True):
        assert ours == pytest.approx(expected, abs=1e-3)


def shared_and_controlled():
    circuit, (x,), (w,) = QuantumCircuit(2), ParameterVector("x", 1), ParameterVector("w", 1)
    circuit.ry(x, 0)
    circuit.rx(w, 1)
    circuit.cry(w * x, 0, 1)
    return case_of(circuit, ["ZI", "XZ", "YY", "IZ"], rows=1)


def test_exact_counts_the_circuits_that_shots_take():
    case, costs = shared_and_controlled(), []
    for backend in (Exact(), AerShots(shots=100_000)):
        _, pullback = estimator_on(backend, case).backpropagate(case.weights, case.inputs, False)
        assert pullback(case.slopes).weights == pytest.approx(
            case.finite_differences()[0], abs=0.02
        )
        costs.append(backend.cost)
    # Three settings, each run plainly and with two shifts of rx and of both halves of cry.
    assert costs[0].device_circuits == costs[1].circuits == 3 * (1 + 2 * 3)


def test_spsa_is_right_on_average():
    case, rng = shared_and_controlled(), np.random.default_rng(0)
    rule = functools.partial(shifts.by_spsa, step=0.05, rng=rng)
    inputs, slopes = (np.repeat(each, 20_000, axis=0) for each in (case.inputs, case.slopes))
    _, pullback = estimator_on(Exact(), case).backpropagate(case.weights, inputs, False, rule)
    assert pullback(slopes).weights / 20_000 == pytest.approx(
        case.finite_differences()[0], abs=0.02
    )
