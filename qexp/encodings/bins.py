"""Equal-width bins over each feature's usual range, and one state per combination."""

import math

import numpy as np

from qexp.core.arrays import Array
from qexp.core.component import Count, configurable
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding, StateEncoding, per_feature, table_source
from qexp.encodings.unknown import nearest_known, nearest_known_source
from qexp.envs.spaces.space import Space

MAX_STATES = 100_000


@configurable
class Binned(Encoding):
    """An encoding that cuts each continuous feature's usual range into bins of equal width."""

    bins: Count | list[Count]

    def keys_without_effect(self) -> dict[str, str]:
        return {"bins": "all features are discrete"} if self.space.discrete else {}


@configurable
class Bins(Binned, StateEncoding):
    """Numbers the combinations of continuous features' bins and discrete features' values."""

    def setup(self, space: Space) -> None:
        super().setup(space)
        features, bins = space.features, per_feature("bins", self.bins, space)
        counts = [f.count if f.discrete else n for f, n in zip(features, bins, strict=True)]
        self.count = math.prod(counts)
        if self.count > MAX_STATES:
            fewer = "" if space.discrete else "fewer encoding.bins, or "
            raise InputError(
                f"encoding={self.name} gives more than {MAX_STATES:,} states here, which is the "
                f"limit. Use {fewer}encoding=factored with policy=mlp, dqn or rbm."
            )
        self._low, self._last = space.usual[:, 0], np.array(counts) - 1
        widths = np.ptp(space.usual, axis=1) / counts
        self._width = np.where([f.discrete for f in features], 1.0, widths)
        self._places = self.count // np.cumprod(counts)

    def states(self, features: Array) -> Array:
        features = nearest_known(self.space, features)
        bins = np.minimum(np.maximum((features - self._low) / self._width, 0), self._last)
        states: Array = bins.astype(int) @ self._places
        return states

    def state_source(self) -> str:
        bins = table_source(self._low, self._width, self._last, self._places)
        return f"""{nearest_known_source(self.space)}

# Each feature: (lowest value, bin width, last bin, place value).
BINS = {bins}


def state(features):
    return sum(
        int(min(max((x - low) / width, 0), last)) * place
        for x, (low, width, last, place) in zip(nearest_known(features), BINS)
    )
"""
