"""A circuit's expectations on `density`, and their exact gradients through the noise."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qexp.backends.estimators import Estimator, Rule
from qexp.backends.simulators.density_reader import ExactNoise, Reader, summed
from qexp.backends.transpiled.forms import Logical
from qexp.circuits.noisy import program as compiled
from qexp.core.arrays import Array
from qexp.core.gradients import Gradient, Pullback
from qexp.core.program import Program

#: A measurement setting's reader, the observables that it serves, and their eigenvalues.
_Setting = tuple[Reader, list[int], Array]


class DensityEstimator(Estimator):
    """An estimator that simulates what a device would be given, with its noise.

    Each angle is worked out inside the simulator, so that gradients need no shifted circuits.
    """

    backend: ExactNoise
    has_adjoint = True

    def _settings_with(self, *formulas: Any) -> list[_Setting]:
        """Make a reader for each measurement setting, with these further arguments of `Reader`."""
        return [
            (
                Reader(self.backend, Logical.of(circuit, qubits), *formulas),
                setting.served,
                eigenvalues.astype(np.float32),
            )
            for setting, (circuit, qubits, eigenvalues) in zip(
                self.settings, self._measurements, strict=True
            )
        ]

    @cached_property
    def _of_weights(self) -> list[_Setting]:
        """The settings whose readers take the weights and the inputs."""
        return self._settings_with(self._angles, (len(self.circuit.weights), self.circuit.inputs))

    @cached_property
    def _of_angles(self) -> list[_Setting]:
        """The settings whose readers take the angles themselves."""
        return self._settings_with()

    def _book_for_device(self, rows: int) -> None:
        """Count the circuits that a device would have run for so many rows."""
        self.backend.cost.device_circuits += rows * len(self.settings) * len(self.backend.forms)

    def _values(
        self, settings: list[_Setting], weights: Array, inputs: Array, drawn: bool = True
    ) -> Array:
        values = np.empty((len(inputs), len(self.circuit.observables)), np.float32)
        for reader, served, eigenvalues in settings:
            values[:, served] = reader.measure(weights, inputs, drawn) @ eigenvalues
        self._book_for_device(len(inputs))
        return values

    def _job(self, angles: Array) -> Array:
        return self._values(self._of_angles, np.empty(0), angles)

    def expectations(self, weights: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        return [self._values(self._of_weights, *pair) for pair in zip(weights, inputs, strict=True)]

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
                    for reader, served, eigenvalues in self._of_weights
                ]
            )

        self.backend.book(runs, 0)
        return self._values(self._of_weights, weights, inputs, drawn=False), pullback

    def program(
        self, weights: Array, scaling: tuple[Array, Array], layers: Array
    ) -> Program | None:
        if not compiled.is_light(
            each for reader, _, _ in self._of_weights for each in reader.simulators
        ):
            return None
        corrected = [
            (reader, served, reader.corrected(eigenvalues))
            for reader, served, eigenvalues in self._of_weights
        ]
        candidates = []
        for own, layer in zip(weights, layers, strict=True):
            parts = []
            for reader, served, eigenvalues in corrected:
                parts += reader.parts(own, eigenvalues @ layer[served])
            candidates.append((parts, layer[-1]))

        def book(rows: int) -> None:
            self._book_for_device(rows)
            for reader, _, _ in self._of_weights:
                reader.book(rows)

        program = compiled.on_features(candidates, scaling, self.backend.draws())
        return dataclasses.replace(program, book=book)
