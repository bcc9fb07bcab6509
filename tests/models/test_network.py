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


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("rows", [0, 1, 9, 40])
@pytest.mark.parametrize("sizes", [[3, 2], [1, 5, 1], [23, 64, 16, 3], [33, 17, 49, 32]])
def test_compiled_passes_agree_with_numpy(sizes, rows, relu):
    rng, network = np.random.default_rng(0), Network(sizes, relu, "")
    weights = network.first_weights(rng)
    inputs, slopes = rng.normal(size=(rows, sizes[0])), rng.normal(size=(sizes[-1], rows)).T
    outputs, pullback = network.backpropagate(weights, inputs, in_inputs=True)
    expected, by_numpy = network.backpropagate(weights.astype(float), inputs, in_inputs=True)
    for own, other in zip((outputs, *pullback(slopes)), (expected, *by_numpy(slopes)), strict=True):
        assert own == pytest.approx(other, abs=1e-4)
    by_input = network.backpropagate_to_inputs(weights, inputs)[1](slopes).inputs
    assert np.array_equal(by_input, pullback(slopes).inputs)
    both = network.run(np.array([-weights, weights]), inputs)
    assert np.array_equal(both, [network.forward(-weights, inputs), outputs])
