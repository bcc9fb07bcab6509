"""A circuit's expectations on `density`, and their exact gradients through the noise."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.estimators import Measuring, Rule
from qexp.backends.simulators.density_reader import Reader, summed
from qexp.backends.transpiled.forms import Logical
from qexp.circuits.noisy import program as compiled
from qexp.core.arrays import Array
from qexp.core.gradients import Gradient, Pullback
from qexp.core.program import Program

if TYPE_CHECKING:
    from qexp.backends.density import Density


class ThroughNoise(Measuring):
    """It runs what a device would be given, with each angle worked out inside the simulator."""

    backend: "Density"

    @cached_property
    def _logicals(self) -> list[Logical]:
        return [Logical.of(circuit, qubits) for circuit, qubits, _ in self._measurements]

    @cached_property
    def _readers(self) -> list[Reader]:
        counts = len(self.circuit.weights), self.circuit.inputs
        return [Reader(self.backend, each, self._angles, counts) for each in self._logicals]

    @cached_property
    def _opened_readers(self) -> list[Reader]:
        return [Reader(self.backend, each) for each in self._logicals]

    @cached_property
    def _eigenvalues(self) -> list[Array]:
        return [each.astype(np.float32) for *_, each in self._measurements]

    def _book_for_device(self, rows: int) -> None:
        self.backend.cost.device_circuits += rows * len(self.settings) * len(self.backend.forms)

    def _values(
        self, readers: list[Reader], weights: Array, inputs: Array, drawn: bool = True
    ) -> Array:
        values = np.empty((len(inputs), len(self.circuit.observables)), np.float32)
        for setting, reader, own in zip(self.settings, readers, self._eigenvalues, strict=True):
            values[:, setting.served] = reader.measure(weights, inputs, drawn) @ own
        self._book_for_device(len(inputs))
        return values

    def _job(self, angles: Array) -> Array:
        return self._values(self._opened_readers, np.empty(0), angles)

    def expectations(self, weights: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        return [self._values(self._readers, *pair) for pair in zip(weights, inputs, strict=True)]

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool, rule: Rule | None = None
    ) -> tuple[Array, Pullback]:
        """Without a `rule`, values and gradient are what endless shots would give."""
        if rule:
            return super().backpropagate(weights, inputs, in_inputs, rule)
        runs = len(inputs) * len(self.settings) * len(self.backend.forms)

        def pullback(slopes: Array) -> Gradient:
            self.backend.book(runs, 0)
            self._book_for_device(2 * self._shifted(in_inputs) * len(inputs))
            each = zip(self.settings, self._readers, self._eigenvalues, strict=True)
            return summed(
                [
                    r.gradient(weights, inputs, slopes[:, s.served] @ e.T, in_inputs)
                    for s, r, e in each
                ]
            )

        self.backend.book(runs, 0)
        return self._values(self._readers, weights, inputs, drawn=False), pullback

    def program(
        self, weights: Array, scaling: tuple[Array, Array], layers: Array
    ) -> Program | None:
        if not compiled.is_light([each for reader in self._readers for each in reader.simulators]):
            return None
        corrected = list(map(Reader.corrected, self._readers, self._eigenvalues))
        settings = list(zip(self.settings, self._readers, corrected, strict=True))
        candidates = [
            ([p for s, r, e in settings for p in r.parts(own, e @ layer[s.served])], layer[-1])
            for own, layer in zip(weights, layers, strict=True)
        ]

        def book(rows: int) -> None:
            self._book_for_device(rows)
            for reader in self._readers:
                reader.book(rows)

        program = compiled.on_features(candidates, scaling, self.backend.draws())
        return dataclasses.replace(program, book=book)
