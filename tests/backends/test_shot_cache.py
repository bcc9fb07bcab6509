import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer import AerSimulator

from qexp.backends.base import ones_in
from qexp.backends.requests import Request
from qexp.backends.transpiled.forms import Form, Hardware, Logical, Pub, in_form, transpiled
from qexp.backends.transpiled.shot_cache import ShotCache, StoredShots
from tests.paper import parts_for

DEVICE = "backend.device=fake_manila"


def backend_for(setting):
    return parts_for("env=grid_4x3", "policy=grover", *setting.split()).backend


def chain(repeats):
    """Both qubits read 1 with probability sin^2(angle / 2), after an odd number of CX gates."""
    circuit = QuantumCircuit(2)
    circuit.rx(Parameter("angle"), 0)
    for _ in range(repeats):
        circuit.cx(0, 1)
        circuit.barrier()
    return circuit


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4).filter(sum), st.integers(1, 5))
def test_no_shot_is_drawn_twice_even_across_a_checkpoint(counts, shots):
    key, rng = (Logical.of(chain(1), [0, 1]), Form.PLAIN), np.random.default_rng(0)
    cache, drawn = ShotCache(StoredShots()), []
    cache.add(key, b"", np.array(counts) * shots)
    while cache.covers({key: {b"": shots}}):
        drawn.append(cache.draw(key, [b""], shots, rng)[0])
        (stored := StoredShots()).restore(cache.stored().state())
        cache = ShotCache(stored)
    assert np.sum(drawn, axis=0).tolist() == [count * shots for count in counts]


@pytest.mark.parametrize("way", ["measure_all", "recurring"])
@pytest.mark.parametrize(
    ("mitigation", "noise", "repeats"),
    [
        ("readout", "backend=aer_noisy backend.gate_error=0 backend.readout_error=0.08", 1),
        ("zne", "backend=aer_noisy backend.gate_error=0.02 backend.readout_error=0", 9),
        ("readout", f"backend=ibm {DEVICE} backend.budget=9", 1),
    ],
)
def test_mitigation_halves_its_error_and_counts_its_cost(mitigation, noise, repeats, way):
    errors, shots = [], []
    for choice in ("none", mitigation):
        backend = backend_for(f"{noise} backend.shots=20000 backend.mitigation={choice}")
        angles = np.array([[0.3], [np.pi]])
        (probabilities,) = getattr(backend, way)([Request(chain(repeats), angles, [0, 1])])
        errors.append(abs(ones_in(probabilities) - np.sin(angles / 2) ** 2).mean())
        shots.append(backend.cost.shots)
    assert errors[1] < errors[0] / 2 and shots[1] >= shots[0] * (
        2.9 if mitigation == "zne" else 1.05
    )


@pytest.mark.parametrize("form", [Form.THREEFOLD, Form.FIVEFOLD])
def test_folding_multiplies_the_noisy_gates_and_keeps_the_circuit(form):
    from qiskit.quantum_info import Operator

    plain = transpiled(Logical.of(chain(1).assign_parameters([0.7]), [0, 1]), Hardware())
    plain, folded = (c.remove_final_measurements(False) for c in (plain, in_form(plain, form)))
    assert Operator(folded).equiv(Operator(plain))
    assert all(folded.count_ops()[name] == form * plain.count_ops()[name] for name in ("sx", "cx"))


@pytest.mark.parametrize("name", ["aer_noisy", "ibm backend.budget=9"])
def test_a_fake_device_agrees_with_aers_own_model_of_it(name):
    backend = backend_for(f"backend={name} {DEVICE} backend.shots=40000")
    request = Request(chain(9), np.array([[2.0]]), [1, 0])
    circuit, values = backend.runnable(Pub(backend.logical(request), Form.PLAIN, request.values))
    oracle = AerSimulator.from_backend(backend.qiskit_backend, seed_simulator=0)
    counts = oracle.run(circuit.assign_parameters(values[0]), shots=40000).result().get_counts()
    expected = [counts[f"{reading:02b}"] / 40000 for reading in range(4)]
    assert backend.recurring([request])[0][0] == pytest.approx(expected, abs=0.012)


def test_equal_circuits_of_one_local_job_get_shots_of_their_own():
    backend = backend_for(f"backend=ibm {DEVICE} backend.budget=1")
    request = Request(chain(1), np.array([[1.5]]), [0, 1])
    first, second = backend.measure_all([request, request])
    assert (first != second).any() and backend.ledger.jobs == 1


@pytest.mark.slow
def test_grover_sends_a_few_jobs_for_many_decisions(train):
    setting = "env=grid_4x3", "policy=grover", "backend=ibm", DEVICE, "backend.shots=32"
    result = train(*setting, "backend.budget=12", "optimizer.iterations=500").result
    assert result["test"]["mean"] == 170 and result["cost"]["shots"] < 10_000


@pytest.mark.parametrize(
    ("setting", "tuning"),
    [
        ("optimizer.population=4 policy.max_rules=2", ""),
        ("policy=vqc policy.layers=2 policy.staircase=true optimizer=cmaes", ""),
        (
            "policy=vqc policy.layers=2 policy.staircase=true policy.gradient=spsa",
            "optimizer.epochs=1 optimizer.minibatches=1",
        ),
    ],
    ids=["chc", "cmaes", "ppo"],
)
@pytest.mark.slow
def test_fine_tuning_sees_the_noise_in_every_score(train, setting, tuning):
    first = train("env=grid", "env.layout=[S..,..G]", "env.max_steps=6", *setting.split())
    noise = "backend=aer_noisy", "backend.readout_error=0.5", "backend.shots=3"
    short = "budget.env_steps=1000", "optimizer.validation_episodes=4", "evaluation.episodes=30"
    tuned = train(f"init={first.path}", *noise, *short, *tuning.split())
    best = first.result["test"]["optimum"]
    assert first.result["test"]["mean"] == best
    assert tuned.metrics[-1]["validation/mean"] < best
    assert tuned.result["test"]["mean"] < 0.8 * best


@pytest.mark.slow
def test_blackjacks_rules_are_tested_in_three_jobs(train, cli):
    device = "backend=ibm", "backend.device=fake_guadalupe", "backend.budget=3"
    assert (
        "100 episodes"
        in cli("evaluate", train("env=blackjack").path, *device, "evaluation.episodes=100").out
    )
