import re
import sys
from pathlib import Path

import minorminer
import pytest
from dwave.system.testing import MockDWaveSampler
from qiskit_ibm_runtime import SamplerV2

import qexp
from tests.conftest import QUICK

TASK = ["env=grid", "env.layout=[S.G]", "evaluation.points=2", "backend.retry_seconds=0"]
DWAVE = [
    *TASK,
    "policy=dbm",
    "policy.hidden=[4,4]",
    "backend=dwave",
    "backend.solver=mock",
    "optimizer.iterations=64",
]
IBM = [
    *TASK,
    "policy=grover",
    "backend=ibm",
    "backend.device=fake_manila",
    "backend.shots=32",
    "optimizer.iterations=3",
    "evaluation.episodes=1",
]


def spy(monkeypatch, owner, name, after=lambda result: result):
    calls, original = [], getattr(owner, name)

    def wrapper(*arguments, **options):
        calls.append(arguments)
        return after(original(*arguments, **options))

    monkeypatch.setattr(owner, name, wrapper)
    return calls


def test_dwave_learns_with_one_embedding_and_weights_in_range(monkeypatch):
    from tests.paper import parts_for

    parts = parts_for(*DWAVE, "backend.budget=99", "backend.reads=20")
    embeddings = spy(monkeypatch, minorminer, "find_embedding")
    jobs = spy(monkeypatch, MockDWaveSampler, "sample")
    machine, weights = parts.policy.model, parts.policy.weights
    links = machine.links(weights)
    model = machine.stacked(weights, links.by_state[[0, 1, 2] * 9] + links.by_action[[0, 1, 2] * 9])
    exact = parts_for("env=grid_4x3", "policy=dbm", "backend=exact").backend.thermal(model, 2)
    assert parts.backend.thermal(model, 2).free_energy == pytest.approx(exact.free_energy, abs=2)
    assert (len(jobs), embeddings, parts.cost.anneal_reads) == (2, [], 27 * 20)
    for _, bqm in jobs:
        fields, couplings = (max(map(abs, part.values())) for part in (bqm.linear, bqm.quadratic))
        assert max(fields / 4, couplings) == pytest.approx(1) and fields <= 4 and couplings <= 1


@pytest.mark.parametrize(
    ("setting", "owner", "method"),
    [(DWAVE, MockDWaveSampler, "sample"), (IBM, SamplerV2, "run")],
    ids=["dwave", "ibm"],
)
@pytest.mark.slow_after_first
def test_a_spent_budget_stops_and_resuming_pays_nothing_twice(
    cli, train, monkeypatch, setting, owner, method
):
    for name in ("DWAVE_API_TOKEN", "QISKIT_IBM_TOKEN"):
        monkeypatch.setenv(name, "secret-token")
    whole = train(*setting, "backend.budget=999")
    jobs = spy(monkeypatch, owner, method)
    message = cli(*QUICK, *setting, "backend.budget=1", "hydra.run.dir=run", status=1).err
    assert "budget of 1 jobs is spent" in message and "qexp resume" in message
    assert (len(jobs), qexp.load("run").result["status"]) == (1, "interrupted")
    cli("resume", "run", "backend.budget=999")
    assert len(jobs) == whole.result["jobs"] == qexp.load("run").result["jobs"]
    assert (qexp.load("run").policy.table == whole.policy.table).all()
    assert not any(b"secret-token" in p.read_bytes() for p in Path().rglob("*") if p.is_file())


@pytest.mark.parametrize("wide", [False, True])
def test_the_local_device_takes_several_bound_circuits(monkeypatch, wide):
    """So local mode calls it before qiskit-ibm-runtime 0.52, through this sampler."""
    from qiskit import QuantumCircuit
    from qiskit.circuit import Parameter
    from qiskit.primitives import BackendSamplerV2

    from qexp.backends.devices.ibm_local import LocalDevice
    from qexp.backends.simulators.noise import Noise
    from qexp.backends.transpiled.scheduling import Durations

    monkeypatch.setattr("qexp.backends.devices.ibm_local.MAX_DENSITY_QUBITS", 0 if wide else 11)
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter("angle"), 0)
    circuit.measure_all()
    sampler = BackendSamplerV2(
        backend=LocalDevice().prepare(Noise.even((0, 0), 0, Durations(), None), seed=0)
    )
    (result,) = sampler.run([(circuit, [[0], [3.14159], [1.57], [1.57]])], shots=40).result()
    never, always, some, others = result.data.meas.array[..., 0].tolist()
    assert (sum(never), sum(always)) == (0, 40) and 10 < sum(some) < 30 and some != others


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("backend=ibm", "backend.budget=100"),
        ("backend=ibm backend.budget=1", "save_account"),
        ("backend=ibm backend.budget=1 backend.device=fake_manila encoding=angle", "has 5"),
        ("backend=aer_noisy backend.device=fake_manilla", "Did you mean fake_manila?"),
        ("policy=rbm backend=dwave backend.budget=1", "DWAVE_API_TOKEN"),
        (
            "policy=rbm backend=dwave backend.budget=1 backend.solver=mock backend.reads=20000",
            "10000",
        ),
    ],
)
def test_what_is_missing_is_named(cli, words, remedy):
    assert remedy in cli(*words.split(), status=2).err


@pytest.mark.parametrize(
    ("module", "words", "package"),
    [
        ("qiskit_ibm_runtime", "backend=ibm", "qiskit-ibm-runtime"),
        ("minorminer", "policy=rbm backend=dwave", "dwave-system"),
        ("dwave.system", "policy=rbm backend=dwave", "dwave-system"),
    ],
)
def test_a_missing_extra_is_named(cli, monkeypatch, module, words, package):
    monkeypatch.setitem(sys.modules, module, None)
    error = cli(*words.split(), "backend.budget=1", status=2).err
    assert re.search(rf" '{package}(<[\d.]+,)?>=", error)


def test_a_problem_must_fit_the_solvers_time_and_coupling_groups(cli):
    import dimod

    from qexp.backends.annealers.embedding import fitting_scale

    words = *DWAVE, "backend.budget=1", "backend.reads=9000"
    assert "at most 1 s. Lower backend.reads to 3517" in cli(*words, status=2).err
    bqm = dimod.BQM({}, {(0, 1): -1, (0, 2): -1, (0, 3): -1}, 0, "SPIN")
    limits = {"j_range": [-1, 1], "per_group_coupling_range": [-1, 1]}
    assert fitting_scale(bqm, limits, [[(1, 0), (2, 0)], [(3, 0)]]) == pytest.approx(0.5)


def test_the_export_is_in_the_oldest_qpy_format(train):
    from qiskit import qpy

    assert train().policy.exports()["policy.qpy"][6] == qpy.QPY_COMPATIBILITY_VERSION
