"""An encoding: a state for each pattern of features above and below their middle."""

from typing import ClassVar

import numpy as np

from qexp.extend import Encoding


class Signs(Encoding):
    provides: ClassVar = frozenset({"states"})

    def setup(self, space):
        super().setup(space)
        self.middles = space.usual.mean(axis=1)
        self.count = 2 ** len(self.middles)

    def states(self, features):
        return (features > self.middles) @ 2 ** np.arange(len(self.middles))

    def state_source(self):
        return f"""def state(features):
    pairs = enumerate(zip(features, {self.middles.tolist()}))
    return sum((x > middle) << place for place, (x, middle) in pairs)
"""
