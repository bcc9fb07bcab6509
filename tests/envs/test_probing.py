"""The usual ranges that random play finds."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from qexp.encodings.raw import Raw
from qexp.envs.playing.probing import with_ranges_of
from qexp.envs.spaces.naming import named_features, with_actions

SWINGING, RARE, STILL = np.tile([-1.0, 1.0], 500), np.eye(1000)[0], np.zeros(1000)


def probed(low, high, values, trusting=False):
    features = named_features(Box(low, high, (1,)), None, None, None)
    space = with_actions(features, Discrete(2), None, None)
    return with_ranges_of(values[:, None], space, trusting)


@pytest.mark.parametrize(
    ("low", "high", "values", "usual"),
    [
        (-100, 100, 5 + 2.5 * SWINGING, (-2.5, 12.5)),
        (-5, 5, 2.5 * SWINGING, (-5, 5)),
        (-10, 10, 0.1 * SWINGING, (-1, 1)),
        (-1, 1, 0.1 * SWINGING, (-1, 1)),
        (-1000, 1000, 0.001 * SWINGING, (-0.003, 0.003)),
        (-np.inf, np.inf, 0.001 * SWINGING, (-0.003, 0.003)),
        (0, np.inf, RARE, (-0.999, 1.001)),
        (0, 255, 8 * RARE, (-1.992, 2.008)),
        (0, 1, RARE, (0, 1)),
        (0, 10, STILL + 2, (1, 3)),
        (-10_000, 10_000, STILL, (-100, 100)),
    ],
)
def test_a_range_follows_what_is_seen_and_magnifies_no_rare_value(low, high, values, usual):
    assert probed(low, high, values).features[0].usual == pytest.approx(usual)


def test_trusted_bounds_stay():
    assert probed(-100, 100, 2.5 * SWINGING, trusting=True).features[0].usual == (-100, 100)


@pytest.mark.parametrize(("keep", "inputs"), [(True, [0, 1]), (False, [-1, 1])])
def test_a_binary_feature_can_stay_as_it_is(keep, inputs):
    encoding = Raw(name="raw", keep_binary=keep)
    encoding.setup(probed(0, 1, RARE))
    assert encoding.vectors(np.array([[0.0], [1.0]])).ravel().tolist() == inputs
