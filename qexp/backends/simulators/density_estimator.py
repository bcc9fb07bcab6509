"""A circuit's expectations on `density`, and their exact gradients through the noise."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from qexp.backends.estimators import Measuring, Rule
from qexp.backends.simulators.density_reader import ExactNoise, Reader, summed
from qexp.backends.transpiled.forms import Logical
from qexp.circuits.noisy import program as compiled
from qexp.core.arrays import Array
from qexp.core.gradients import Gradient, Pullback
from qexp.core.program import Program


class ThroughNoise(Measuring):
    """An estimator that simulates what a device would be given, with its noise.

    Each angle is worked out inside the simulator, so that gradients need no shifted circuits.
    """

    backend: ExactNoise
    has_adjoint = True

    @cached_property
    def _logicals(self) -> list[Logical]:
        return [Logical.of(circuit, qubits) for circuit, qubits, _ in self._measurements]

    @cached_property
    def _readers(self) -> list[Reader]:
        """A reader for each measurement setting, which takes the weights and the inputs."""
        counts = len(self.circuit.weights), self.circuit.inputs
        return [Reader(self.backend, each, self._angles, counts) for each in self._logicals]

    @cached_property
    def _opened_readers(self) -> list[Reader]:
        """A reader for each measurement setting, which takes the angles themselves."""
        return [Reader(self.backend, each) for each in self._logicals]

    @cached_property
    def _observables(self) -> list[tuple[list[int], Array]]:
        """For each setting, the observables that it serves and their eigenvalues."""
        return [
            (each.served, each.eigenvalues(self.circuit.observables).astype(np.float32))
            for each in self.settings
        ]

    def _book_for_device(self, rows: int) -> None:
        """Count the circuits that a device would have run for so many rows."""
        self.backend.cost.device_circuits += rows * len(self.settings) * len(self.backend.forms)

    def _values(
        self, readers: list[Reader], weights: Array, inputs: Array, drawn: bool = True
    ) -> Array:
        values = np.empty((len(inputs), len(self.circuit.observables)), np.float32)
        for reader, (served, eigenvalues) in zip(readers, self._observables, strict=True):
            values[:, served] = reader.measure(weights, inputs, drawn) @ eigenvalues
        self._book_for_device(len(inputs))
        return values

    def _job(self, angles: Array) -> Array:
        return self._values(self._opened_readers, np.empty(0), angles)

    def expectations(self, weights: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        return [self._values(self._readers, *pair) for pair in zip(weights, inputs, strict=True)]

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool, rule: Rule | None = None
    ) -> tuple[Array, Pullback]:
        """Without a `rule`, give the values and the gradient that endless shots would give."""
        if rule:
            return super().backpropagate(weights, inputs, in_inputs, rule)
        runs = len(inputs) * len(self.settings) * len(self.backend.forms)

        def pullback(gradients: Array) -> Gradient:
            self.backend.book(runs, 0)
            self._book_for_device(2 * self._shifted(in_inputs) * len(inputs))
            return summed(
                [
                    reader.gradient(
                        weights, inputs, gradients[:, served] @ eigenvalues.T, in_inputs
                    )
                    for reader, (served, eigenvalues) in zip(
                        self._readers, self._observables, strict=True
                    )
                ]
            )

        self.backend.book(runs, 0)
        return self._values(self._readers, weights, inputs, drawn=False), pullback

    def program(
        self, weights: Array, scaling: tuple[Array, Array], layers: Array
    ) -> Program | None:
        if not compiled.is_light(each for reader in self._readers for each in reader.simulators):
            return None
        corrected = [
            (reader, served, reader.corrected(eigenvalues))
            for reader, (served, eigenvalues) in zip(self._readers, self._observables, strict=True)
        ]
        candidates = []
        for own, layer in zip(weights, layers, strict=True):
            parts = []
            for reader, served, eigenvalues in corrected:
                parts += reader.parts(own, eigenvalues @ layer[served])
            candidates.append((parts, layer[-1]))

        def book(rows: int) -> None:
            self._book_for_device(rows)
            for reader in self._readers:
                reader.book(rows)

        program = compiled.on_features(candidates, scaling, self.backend.draws())
        return dataclasses.replace(program, book=book)
