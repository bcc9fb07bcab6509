"""Observations whose parts are nested in each other."""

import numpy as np
import pytest
from gymnasium import spaces

from qexp.envs.spaces.naming import named_features
from qexp.envs.spaces.space import Space

PAIR = spaces.Box(0, 1, (2,))
NAMED = spaces.Dict({"speed": PAIR})


@pytest.mark.parametrize(
    "observations",
    [
        spaces.Tuple([PAIR, NAMED]),
        spaces.Tuple([NAMED, PAIR]),
        spaces.Tuple([NAMED, NAMED]),
        spaces.Dict({"arm": spaces.Tuple([PAIR, NAMED]), "leg": PAIR}),
    ],
)
def test_features_are_those_that_gymnasium_flattens(observations):
    space = Space(named_features(observations, None, None, None), ("a", "b"))
    observations.seed(0)
    observation = observations.sample()
    expected = [spaces.flatten(observations, observation)]
    assert np.array_equal(space.read([observation]), expected)
    assert np.array_equal(space.read_checked(observation), expected)
