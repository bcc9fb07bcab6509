"""An array of choices as a Boltzmann machine's visible spins, and the search for the best."""

from pprint import pformat

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.spaces.controls import Controls
from qexp.models.boltzmann import Boltzmann

#: Without a sampler, the search for an action climbs from so many starts, for so many steps.
STARTS, CLIMBS = 8, 3


class ActionSpins:
    """Writes each control's value in Gray code, so that neighbouring values differ in one spin.

    Every reading of the spins is an action: a code past the last value stands for that value.
    """

    def __init__(self, controls: Controls) -> None:
        self.lows = np.array([part.low for part in controls.parts], float)
        self.counts = np.array([part.count for part in controls.parts])
        self.widths = [max(1, int(count - 1).bit_length()) for count in self.counts]
        self._bit = np.concatenate([np.arange(width) for width in self.widths])
        values = np.arange(2 ** max(self.widths))
        self._value_of = np.argsort(values ^ values >> 1)

    def __len__(self) -> int:
        return len(self._bit)

    def spins(self, actions: Array) -> Array:
        """Encode actions [..., control] as spins [..., spin]."""
        values = (actions - self.lows).astype(int)
        spins: Array = 2.0 * ((values ^ values >> 1).repeat(self.widths, -1) >> self._bit & 1) - 1
        return spins

    def actions(self, spins: Array) -> Array:
        """Decode spins [..., spin] into actions [..., control]."""
        codes = np.add.reduceat((spins > 0) << self._bit, np.flatnonzero(self._bit == 0), axis=-1)
        actions: Array = self.lows + np.minimum(self._value_of[codes], self.counts - 1)
        return actions

    def source(self) -> str:
        """Return standard-library Python for `decide(features)`, which searches like `climbed`."""
        controls = list(zip(self.lows.tolist(), self.counts.tolist(), self.widths, strict=True))
        return f'''# Each: (lowest, values, spins).
CONTROLS = {pformat(controls, compact=True, width=100)}


def read_out(spins):
    """The action that these spins stand for in Gray code, and that action's own spins."""
    action, own = [], []
    for low, count, width in CONTROLS:
        code = sum((spin > 0) << bit for bit, spin in enumerate(spins[len(own) :][:width]))
        value = min(next(v for v in range(2**width) if v ^ v >> 1 == code), count - 1)
        action.append(low + value)
        own += [2 * ((value ^ value >> 1) >> bit & 1) - 1 for bit in range(width)]
    return action, own


def decide(features):
    sums, tries = plus(CONSTANT, vector(features), BY_STATE), []
    reach = [-sums[j] - sum(abs(row[j]) for row in BY_ACTION) for j in range(len(sums) - 1)]
    for unit in sorted(range(len(reach)), key=reach.__getitem__)[:{STARTS}]:
        spins = [1 if row[unit] > 0 else -1 for row in BY_ACTION]
        for _ in range({CLIMBS}):
            means = [*settled(plus(sums, spins, BY_ACTION))[1], 1]
            spins = [1 if sum(map(math.prod, zip(row, means))) > 0 else -1 for row in BY_ACTION]
        tries.append(read_out(spins))
    return max(tries, key=lambda each: settled(plus(sums, each[1], BY_ACTION))[0])[0]
'''


def climbed(model: Boltzmann, weights: Array, sums: Array) -> Array:
    """Search for good actions by coordinate ascent in mean-field theory.

    Each attempt starts from the action that one of the most responsive hidden spins asks for.

    Args:
        model: The machine.
        weights: Its weights.
        sums: `Boltzmann.state_sums` of the states.

    Returns:
        The actions' spins, as [attempt, state, spin].
    """
    by_action = model.links(weights).by_action
    links, biases = by_action[:, :-1], by_action[:, -1]
    leading = np.argsort(-sums[:, :-1] - abs(links).sum(axis=0), kind="stable")[:, :STARTS]
    spins: Array = np.where(links.T[leading.T] > 0, 1.0, -1.0)
    for _ in range(CLIMBS):
        pull = model.settled(weights, sums + spins @ by_action)[1] @ links.T + biases
        spins = np.where(pull > 0, 1.0, -1.0)
    return spins
