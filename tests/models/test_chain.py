import runpy
from pathlib import Path

import numpy as np
import pytest

from qexp.backends.exact import Exact
from qexp.circuits.observables import observables_for
from qexp.circuits.reuploading import reuploading_circuit
from qexp.core.cost import Cost
from qexp.extend import Chain, check_parts
from qexp.models.circuit import CircuitModel
from qexp.models.variational import LinearLayer
from tests.conftest import ROOT

LAB = ROOT / "examples" / "my_lab"
WAVES = runpy.run_path(str(LAB / "waves.py"))


@pytest.mark.parametrize("kind", ["dense", "each", "alternating", "identity"])
def test_a_chain_through_a_circuit_has_the_gradient_of_finite_differences(kind):
    rng, backend = np.random.default_rng(0), Exact()
    backend.setup(rng, Cost(), Path())
    circuit = reuploading_circuit(2, 3, 2, ["ry"], "cz_ring", 2).observing(observables_for("z", 3))
    chain = Chain(WAVES["Dense"](4, 2), CircuitModel(circuit), LinearLayer(3, 2, kind, 1))
    chain.attach(backend)
    weights, inputs, slopes = (rng.normal(size=shape) for shape in (chain.size, (5, 4), (5, 2)))
    outputs, pullback = chain.backpropagate(weights, inputs, in_inputs=True)
    assert chain.run(weights[None], inputs)[0] == pytest.approx(outputs, abs=1e-5)
    assert backend.cost.circuits == 2 * len(inputs)
    gradient = pullback(slopes)
    for in_weights, in_inputs in [(rng.normal(size=chain.size), 0), (0, rng.normal(size=(5, 4)))]:
        up, down = (
            chain.forward(weights + h * in_weights, inputs + h * in_inputs) for h in (1e-3, -1e-3)
        )
        found = (gradient.weights * in_weights).sum() + (gradient.inputs * in_inputs).sum()
        assert found == pytest.approx(((up - down) * slopes).sum() / 2e-3, abs=5e-3)


def test_a_users_chain_learns_and_says_why_it_cannot_be_exported(train, cli):
    run = train("env=corridor", "policy=waves", "optimizer.iterations=5", config_dir=LAB)
    assert run.result["test"]["mean"] > 15
    said = cli("export", run.path, "--trust", "--config-dir", LAB, status=2).err
    assert "Give it a `source` method" in said


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["optimizer=cmaes", "env=pendulum optimizer=sac"])
def test_a_users_chain_conforms(setting):
    short = "env.max_steps=20", "optimizer.iterations=3"
    check_parts(["policy=waves", *setting.split(), *short], config_dir=LAB)
