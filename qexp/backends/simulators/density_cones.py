"""Chooses whether `density` reads a measurement setting whole, or by its light cones."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qexp.backends.simulators.density_reader import NoisyCircuit, Reader
from qexp.circuits.noisy.simulator import MAX_QUBITS, TooWide
from qexp.circuits.observables import Setting, letters_of
from qexp.core.arrays import Array
from qexp.core.deadline import check_time

#: What it costs to call one more simulator, in the units of its `block_work`.
CALL_WORK = 2**17


class Group(NamedTuple):
    """Observables that come from the same readings, and their eigenvalues [reading, observable]."""

    reader: Reader
    served: list[int]
    eigenvalues: Array


def _work(groups: Sequence[Group]) -> int:
    return sum(group.reader.plain.block_work + CALL_WORK for group in groups)


class SettingReaders:
    """The two ways to read one measurement setting, each of which is prepared when first needed."""

    def __init__(self, circuit: NoisyCircuit, setting: Setting, observables: Sequence[str]) -> None:
        self._circuit, self._setting, self._observables = circuit, setting, observables
        #: A setting for each observable. One that lies on another's qubits joins that one.
        self._parts: list[Setting] = []
        own = {place: letters_of(observables[place]) for place in setting.served}
        for place, letters in sorted(own.items(), key=lambda each: -len(each[1])):
            part = next((p for p in self._parts if letters.keys() <= p.letters.keys()), None)
            if part is None:
                self._parts.append(part := Setting(letters, []))
            part.served.append(place)

    def _group(self, part: Setting, is_counted: bool) -> Group:
        check_time()
        reader = Reader(self._circuit, [*part.letters], is_counted)
        return Group(reader, part.served, part.eigenvalues(self._observables).astype(np.float32))

    @cached_property
    def _whole(self) -> list[Group]:
        """One group of all observables, or none if their state would not fit."""
        if len(self._setting.letters) <= MAX_QUBITS:
            with suppress(TooWide):
                return [self._group(self._setting, True)]
        return []

    @cached_property
    def cheapest(self) -> list[Group]:
        """The groups that give exact values for the least work."""
        whole, parts = self._whole, self._parts
        if whole and (len(parts) == 1 or _work(whole) <= len(parts) * CALL_WORK):
            return whole
        # A device runs the circuit once for all cones.
        cones = [self._group(part, part is parts[0]) for part in parts]
        return whole if whole and _work(whole) <= _work(cones) else cones

    @property
    def for_shots(self) -> list[Group]:
        """The groups to draw from. Only the whole state has the correlations between all."""
        return self._whole or self.cheapest
