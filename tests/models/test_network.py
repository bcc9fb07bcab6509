import numpy as np
import pytest

from qexp.models.network import Network


@pytest.mark.parametrize("relu", [True, False])
def test_backpropagation_matches_finite_differences(relu):
    rng, network = np.random.default_rng(0), Network([3, 5, 4, 2], relu, "hidden")
    weights, inputs, slopes = (rng.normal(size=size) for size in (network.size, (6, 3), (6, 2)))

    def slope_along(in_weights, in_inputs):
        ends = [
            network.ideal(weights + h * in_weights, inputs + h * in_inputs) for h in (1e-6, -1e-6)
        ]
        return (np.subtract(*ends) * slopes).sum(axis=1) / 2e-6

    gradient = network.backpropagate(weights, inputs, in_inputs=True)[1](slopes)
    by_weight = [slope_along(step, 0).sum() for step in np.eye(network.size)]
    assert gradient.weights == pytest.approx(by_weight, abs=1e-6)
    assert (
        pytest.approx(np.array([slope_along(0, s) for s in np.eye(3)]), abs=1e-6)
        == gradient.inputs.T
    )
