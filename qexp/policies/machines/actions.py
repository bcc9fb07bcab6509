"""An action as a Boltzmann machine's visible units."""

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.spaces.controls import Controls


class ActionSpins:
    """Each control's value in Gray code, so that neighbouring values differ in one spin.

    Every reading of the spins is an action: a code past the last value stands for that value.
    """

    def __init__(self, controls: Controls) -> None:
        self.lows = np.array([part.low for part in controls.parts], float)
        self.counts = np.array([len(part.values(0)) for part in controls.parts])
        self.widths = [max(1, int(count - 1).bit_length()) for count in self.counts]
        self._control = np.repeat(np.arange(len(self.widths)), self.widths)
        self._bit = np.concatenate([np.arange(width) for width in self.widths])
        self._places = (
            np.equal.outer(self._control, range(len(self.widths))) * 2.0 ** self._bit[:, None]
        )
        values = np.arange(2 ** max(self.widths))
        self._value_of = np.argsort(values ^ values >> 1)

    def __len__(self) -> int:
        return len(self._bit)

    def spins(self, actions: Array) -> Array:
        """From [..., control]."""
        values = (actions - self.lows).astype(int)
        spins: Array = 2.0 * ((values ^ values >> 1)[..., self._control] >> self._bit & 1) - 1
        return spins

    def actions(self, spins: Array) -> Array:
        codes = ((spins > 0) @ self._places).astype(int)
        actions: Array = self.lows + np.minimum(self._value_of[codes], self.counts - 1)
        return actions
