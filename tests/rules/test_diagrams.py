import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qexp.backends.aer import Aer
from qexp.core.cost import Cost
from qexp.core.errors import QexpError
from qexp.evaluation.rollout import outputs_of
from qexp.quantum.inputs import SCALE, Inputs
from qexp.rules.soft.candidates import Generation, MeasuredCircuits
from qexp.rules.soft.diagrams import Diagrams
from qexp.rules.soft.redundancy import without_idle_rules
from qexp.rules.soft.systems import UNUSED, RuleSystems, choose

seeds = st.integers(0, 2**32)


def random_system(seed, qubits=5, rules=6, actions=3, kinds=(0, 1, 2, 3)):
    rng = np.random.default_rng(seed)
    centre, gain = rng.normal(size=(1, qubits)), rng.uniform(0.2, 3, (1, qubits))
    inputs = Inputs(np.arange(qubits), rng.choice(kinds, qubits), centre, gain)
    controls = rng.choice([UNUSED, UNUSED, 0, 1], (1, rules, qubits)).astype(np.int8)
    return RuleSystems(inputs, controls, rng.integers(-1, actions, (1, rules)), actions)


def system_of(rules, qubits=2, actions=2, kind=SCALE):
    inputs = Inputs(
        np.arange(qubits), np.full(qubits, kind), *np.array([[[0.0] * qubits], [[1.0] * qubits]])
    )
    controls = [[conditions.get(q, UNUSED) for q in range(qubits)] for conditions, _ in rules]
    targets = np.array([[action for _, action in rules]])
    return RuleSystems(inputs, np.array([controls], np.int8), targets, actions)


def aer():
    backend = Aer()
    backend.setup(np.random.default_rng(0), Cost(), None)
    return backend


@given(seeds)
def test_closed_form_equals_aer(seed):
    system, features = random_system(seed), np.random.default_rng(seed).normal(size=(8, 5))
    closed = Diagrams.from_rules(system)
    on_aer = MeasuredCircuits(system, aer()).expectations({0: features})[0]
    np.testing.assert_allclose(closed.expectations(features), on_aer, rtol=0, atol=1e-9)
    assert closed.decide(features)[0].tolist() == choose(on_aer).tolist()
    np.testing.assert_allclose(1 - 2 * outputs_of(closed.program(), features), on_aer, atol=1e-5)


@given(seeds)
def test_a_diagram_has_aers_truth_table(seed):
    system = random_system(seed)
    gates, diagrams = system.gates(), Diagrams.from_rules(system)
    (table,) = aer().truth_tables([(gates.circuit(rotations=False), gates.inputs)])
    for pattern, reading in enumerate(table):
        bits = {qubit: pattern >> k & 1 for k, qubit in enumerate(system.used_qubits())}
        values = [0, 1]
        for qubit, *children in diagrams.nodes.tolist():
            values.append(values[children[bits[qubit]]])
        assert sum(values[root] << k for k, root in enumerate(diagrams.roots[0])) == reading
    assert aer().compute(Generation(system)).identities() == diagrams.identities()


def test_a_backend_with_a_wrong_truth_table_is_refused(monkeypatch):
    backend = aer()
    right = backend.truth_tables
    monkeypatch.setattr(backend, "truth_tables", lambda each: [t ^ 1 for t in right(each)])
    with pytest.raises(QexpError, match="wrong truth table"):
        backend.compute(Generation(random_system(0)))


@given(seeds)
def test_dropping_idle_rules_keeps_every_action(seed):
    system = random_system(seed, qubits=3, rules=8, kinds=(0, 1))
    features = np.random.default_rng(seed).normal(size=(300, 3))
    simpler = Diagrams.from_rules(without_idle_rules(system, None))
    assert (simpler.decide(features) == Diagrams.from_rules(system).decide(features)).all()


@pytest.mark.parametrize(
    "idle",
    [
        [({1: 1}, 1), ({1: 1}, 1)],
        [({1: 1}, 0), ({0: 0, 1: 1}, 0), ({0: 1, 1: 1}, 0)],
        [({0: 1, 1: 0}, 1)],
    ],
    ids=["twice the same", "three that cancel", "never beats an earlier action"],
)
def test_idle_rules_are_dropped(idle):
    assert without_idle_rules(system_of([({0: 1}, 0), *idle]), None).rules() == [({0: 1}, 0)]
