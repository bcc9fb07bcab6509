"""A user's circuit gets all that the shipped one has."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import Statevector

import qexp
from qexp.config.composer import Composer
from qexp.evaluation.rollout import outputs_of
from qexp.extend import check_parts
from tests.conftest import QUICK, ROOT

EXAMPLE = ROOT / "examples" / "my_circuit.py"
build = runpy.run_path(str(EXAMPLE))["build"]
OWN = "policy=vqc", "policy.circuit=my_circuit:build", "policy.circuit_kwargs.layers=1"
BRIEF = (
    "optimizer=ppo",
    "optimizer.iterations=2",
    "optimizer.envs=2",
    "optimizer.steps=8",
    "env.max_steps=9",
)
OBSERVATION = [0.1, -0.4, 0.05, 0.3]
TYPED = """OPENQASM 3.0;
include "stdgates.inc";
input float x0; input float x1; input float tilt;
qubit[2] q;
ry(x0 + tilt) q[0];
crx(2 * x1 * tilt) q[0], q[1];
"""


@pytest.fixture(autouse=True)
def my_circuit(monkeypatch):
    """In the working folder, and forgotten afterwards."""
    shutil.copy(EXAMPLE, ".")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("qexp.core.locations._added", [])
    yield
    sys.modules.pop("my_circuit", None)


def forget_the_code():
    Path("my_circuit.py").unlink()
    del sys.modules["my_circuit"]


def expectations(circuit, values, policy):
    state = Statevector(circuit.assign_parameters(values))
    return [state.expectation_value(each).real for each in policy.observables()]


@pytest.mark.parametrize(
    ("line", "inputs"),
    [
        ("policy.readout=[ZZII,ixyz]", 4),
        ("policy.input_layer=3", 3),
        ("policy.input_scaling=false", 4),
    ],
)
def test_the_run_needs_no_code_and_agrees_with_the_users_own_circuit(train, cli, line, inputs):
    path = train(*OWN, *BRIEF, line).path
    forget_the_code()
    for verb in (["evaluate", path, "backend=aer"], ["export", path]):
        cli(*verb)
    policy, exported = qexp.load(path).policy, runpy.run_path(str(path / "policy.py"))
    values = pytest.approx(policy.expectations(OBSERVATION), abs=1e-5)
    assert expectations(build(inputs, 1), policy.parameter_values(OBSERVATION), policy) == values
    assert (
        expectations(qasm3.load(path / "policy.qasm"), policy.angles(OBSERVATION), policy) == values
    )
    assert exported["expectations"](OBSERVATION) == values
    assert exported["act"](OBSERVATION) == policy.act(OBSERVATION)
    cli("resume", path, "optimizer.iterations=3")
    assert train(f"init={path}", *BRIEF).policy.size == policy.size


def test_a_function_and_its_files_give_one_policy(train):
    with Path("mine.qpy").open("wb") as file:
        qpy.dump(build(4, 1), file)
    Path("Mine.QASM").write_bytes(
        qasm3.dumps(build(4, 1)).replace("\n", "\r\n").encode("utf-8-sig")
    )
    expected = train(*OWN, *BRIEF).policy.weights
    for name in ("mine.qpy", "Mine.QASM"):
        weights = train("policy=vqc", f"policy.circuit={name}", *BRIEF).policy.weights
        assert weights == pytest.approx(expected, abs=1e-5)


def test_a_typed_file_of_another_width_takes_an_input_layer(train):
    Path("typed.qasm").write_text(TYPED)
    with pytest.raises(qexp.InputError, match=r"takes 2 inputs, and is given 4.*input_layer=true"):
        train("policy=vqc", "policy.circuit=typed.qasm")
    policy = train(
        "policy=vqc", "policy.circuit=typed.qasm", "policy.input_layer=true", *BRIEF
    ).policy
    assert policy.size == 1 + 5 * 2 + 3 * 2
    found = expectations(qasm3.loads(TYPED), policy.parameter_values(OBSERVATION), policy)
    assert found == pytest.approx(policy.expectations(OBSERVATION), abs=1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("policy.circuit=nowhere:build", "nowhere cannot be imported"),
        ("policy.circuit=my_circuit:bulid", "Did you mean build"),
        ("policy.circuit=my_circuit.py", "module:function"),
        ("policy.circuit=builtins:str", "gave str"),
        (
            "policy.circuit=my_circuit:build policy.circuit_kwargs.reps=2",
            r"build\(4, reps=2\) raised",
        ),
        ("policy.circuit=qiskit.circuit.library:efficient_su2", "has no inputs"),
        (
            "policy.circuit=my_circuit:build policy.input_layer=17 policy.readout=parity",
            "light cone",
        ),
        ("policy.circuit=absent.qpy", "No such file"),
        ("policy.circuit=broken.qpy", "cannot read it"),
        ("policy.circuit=broken.qasm", "line 2"),
        ("policy.circuit=old.qasm", "OpenQASM 2 has no parameters"),
        ("policy.readout=[ZZ]", "each of the circuit's 4 qubits"),
        ("policy.readout=ZZII", "a list of"),
    ],
)
def test_a_mistake_is_named(train, line, message):
    Path("broken.qpy").write_bytes(b"no circuit")
    Path("broken.qasm").write_text("OPENQASM 3.0;\nqubit[2 q;")
    Path("old.qasm").write_text("OPENQASM 2.0;\nqreg q[1];")
    with pytest.raises(qexp.InputError, match=message):
        train("policy=vqc", *line.split())


def test_a_folder_without_the_circuit_as_data_imports_nothing_untrusted(train, cli):
    path = train(*OWN, *BRIEF).path
    config = yaml.safe_load((path / "config.yaml").read_text())
    config["policy"]["definition"] = None
    (path / "config.yaml").write_text(yaml.safe_dump(config))
    del sys.modules["my_circuit"]
    assert "--trust" in cli("resume", path, "optimizer.iterations=3", status=2).err
    assert "repeat the name" in cli(f"init={path}", status=2).err
    assert "my_circuit" not in sys.modules


def test_reports_tell_two_versions_of_a_circuit_apart(train, tmp_path):
    for number, source in enumerate([TYPED, TYPED, TYPED.replace("crx", "cry")]):
        Path("typed.qasm").write_text(source)
        train(
            "policy=vqc", "policy.circuit=typed.qasm", "env=mountaincar", f"seed={number}", *BRIEF
        )
    settings = qexp.table(tmp_path).sort_values("seed")["setting"].tolist()
    assert settings[0] == settings[1] != settings[2] and max(map(len, settings)) < 60


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "line",
    [
        "optimizer=cmaes policy.input_layer=true",
        "optimizer=ppo optimizer.critic=vqc",
        "optimizer=ppo optimizer.critic=null",
        "optimizer=reinforce optimizer.critic=vqc policy.gradient=shift optimizer.envs=2",
        "optimizer=ddqn",
        "optimizer.envs=2 optimizer.steps=8 optimizer.epochs=1 optimizer.critic=vqc "
        "backend=aer_shots policy.gradient=spsa",
    ],
)
def test_it_conforms_under_each_optimizer_and_critic(line):
    few = "optimizer.iterations=4", "optimizer.validation_episodes=3", "optimizer.validate_every=2"
    check_parts([*OWN, "env=pendulum", "env.max_steps=20", *few, *line.split()])


@pytest.mark.slow
def test_it_is_estimated_swept_and_explained(cli):
    assert "circuits" in cli("estimate", *OWN, *BRIEF, "backend=ibm").out
    space = {"policy.circuit_kwargs.layers": {"type": "int", "low": 1, "high": 3}}
    sweep = {"base": [*OWN[:2], *BRIEF, *QUICK], "trials": 3, "seeds": 1, "space": space}
    Path("depth.yaml").write_text(yaml.safe_dump(sweep | {"confirm_seeds": 0, "sampler": "grid"}))
    cli("sweep=depth.yaml", "sweep.dir=study")
    runs = [qexp.load(file.parent) for file in Path("study").rglob("result.json")]
    assert sorted(run.policy.size for run in runs) == [9 + 10, 18 + 10, 27 + 10]
    printed = cli("explain", runs[0].path).out
    assert all(word in printed for word in ("4 qubits, depth", "weights", "gradient variance"))


def flipped_twice():
    """Qubit 0 is flipped, and its entangler flips it back."""
    circuit = QuantumCircuit(2)
    circuit.x([0, 1])
    circuit.rz(Parameter("w") * ParameterVector("x", 4)[0], 0)
    circuit.crx(np.pi + 0 * Parameter("unused"), 1, 0)
    return circuit


def test_entanglement_is_taken_out_of_the_users_circuit_and_stays_out():
    for entanglement, z in ((True, 1), (False, -1)):
        run = qexp.run(
            [*QUICK, *BRIEF, f"policy.entanglement={entanglement}"], circuit=flipped_twice()
        )
        policy = qexp.load(run.path).policy
        assert policy.expectations(OBSERVATION)[0] == pytest.approx(z, abs=1e-5)
        assert "entanglement" not in policy.keys_without_effect()


def test_an_earlier_run_keeps_the_entanglers_that_it_was_trained_with(train):
    path = train(*OWN, *BRIEF).path
    config = yaml.safe_load((path / "config.yaml").read_text())
    config["policy"]["entanglement"] = False
    del config["policy"]["definition"]["ablated"]
    (path / "config.yaml").write_text(yaml.safe_dump(config))
    assert qexp.load(path).config["policy"]["entanglement"] is True


@pytest.mark.parametrize(
    ("line", "idle", "used"),
    [
        ("policy.circuit=typed.qasm", "layers qubits entangler reuploading", "entanglement"),
        ("policy.circuit=typed.qasm policy.entanglement=false", "input_rate", "entanglement"),
        ("policy.circuit=product.qasm", "entanglement angle_spread", "input_scale input_rate"),
        ("policy.circuit=product.qasm policy.entanglement=false", "entanglement", ""),
        ("policy.entangler=none policy.layers=1", "entanglement reuploading", "entangler layers"),
        ("policy.qubits=1", "entanglement entangler", "gradient reuploading"),
        ("optimizer=cmaes", "gradient angle_rate", "entanglement angle_spread"),
    ],
)
def test_keys_without_effect_are_known(line, idle, used):
    Path("typed.qasm").write_text(TYPED)
    Path("product.qasm").write_text(TYPED.partition("ry")[0] + "barrier q; ry(tilt * x1) q[0];")
    composer = Composer()
    found = composer.check(
        composer.config(["policy=vqc", "env=gym", "env.id=MountainCar-v0", *line.split()])
    )
    assert {f"policy.{key}" for key in idle.split()} <= found.keys()
    assert not {f"policy.{key}" for key in used.split()} & found.keys()


def test_identity_hands_over_the_features_unscaled_on_every_path(train, cli):
    path = train(*OWN, *BRIEF, "encoding=identity").path
    cli("export", path)
    policy, exported = qexp.load(path).policy, runpy.run_path(str(path / "policy.py"))
    values = policy.parameter_values(OBSERVATION) | {
        f"x[{i}]": x for i, x in enumerate(OBSERVATION)
    }
    expected = expectations(build(4, 1), values, policy)
    assert policy.expectations(OBSERVATION) == pytest.approx(expected, abs=1e-5)
    assert exported["expectations"](OBSERVATION) == pytest.approx(expected, abs=1e-5)
    compiled = outputs_of(policy.program(policy.weights[None]), np.array([OBSERVATION]))
    layer = policy.model.output_layer(policy.weights)
    assert compiled[0] == pytest.approx([*expected, 1] @ layer, abs=1e-5)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("encoding=raw", r"x\[0\] receives .*, with -2.4 to 2.4 scaled to -1 to 1"),
        ("encoding=identity", r"x\[3\] receives .*, unscaled"),
        ("encoding=angle", r"x\[0\] receives .*, mapped to 0 to 1"),
        ("encoding=factored encoding.bins=2", r"x\[0\] receives 1 if .* is at least 0,"),
        ("policy.input_layer=2", "tanh unit"),
    ],
)
def test_the_summary_says_what_each_input_receives(cli, line, said):
    assert re.search(said, cli(*OWN, *BRIEF, *QUICK, *line.split()).out)


@pytest.mark.parametrize(
    ("angle", "line", "named"),
    [
        ("log(x0)", "env=mountaincar", r"log\(x\[0\]\), .* where x\[0\] = -0\."),
        ("sqrt(x0)", "env=mountaincar_continuous optimizer=cmaes", r"x\[0\] \*\* 0.5"),
        ("tilt / x1", "env=mountaincar backend=density", r"where x\[1\] = 0\."),
    ],
)
def test_a_formula_outside_its_domain_is_named(train, angle, line, named):
    Path("typed.qasm").write_text(f"{TYPED}ry({angle}) q[0];")
    with pytest.raises(qexp.InputError, match=named):
        train("policy=vqc", "policy.circuit=typed.qasm", "optimizer.iterations=1", *line.split())


def test_a_formula_trains_if_the_env_keeps_within_its_domain(train):
    Path("typed.qasm").write_text(f"{TYPED}ry(log(-x0)) q[0];")
    run = train(
        "policy=vqc", "policy.circuit=typed.qasm", "env=mountaincar", "encoding=identity", *BRIEF
    )
    assert run.result["status"] == "finished"


@pytest.mark.slow
def test_a_circuit_of_many_gates_fits_the_default_batch_of_ppo():
    circuit = build(4, 1)
    for number in range(35_000):
        circuit.rx(0.1, number % 4)
    run = qexp.run([*QUICK, "optimizer.iterations=1"], circuit=circuit)
    assert run.result["status"] == "finished"
