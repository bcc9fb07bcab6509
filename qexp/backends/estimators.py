"""What a gate backend gives for one circuit: expectations, their gradients, and a compiled form."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.backends.requests import Request
from qexp.circuits import shifts
from qexp.circuits.expressions import WEIGHT, depends_on
from qexp.circuits.observables import settings_for
from qexp.circuits.simulator import Simulator
from qexp.circuits.tape import Formulas
from qexp.circuits.to_qiskit import to_qiskit
from qexp.core.arrays import Array
from qexp.core.gradients import Gradient, Pullback
from qexp.core.program import Program

if TYPE_CHECKING:
    from qexp.backends.base import GateBackend

#: `shifts.by_shift`, or another rule with its arguments.
Rule = Callable[[shifts.Measure, Array, Array, int], Array]


class Estimator(ABC):
    """It books all that it runs. `inputs` is [row, input], and expectations [row, observable].

    A device is given the *opened* circuit, in which every angle that can vary is a parameter. So a
    shared weight is shifted once for each use, and the chain rule is worked out here.
    """

    def __init__(self, backend: "GateBackend", ideal: Simulator) -> None:
        self.backend, self.ideal, self.circuit = backend, ideal, ideal.circuit
        self.settings = settings_for(self.circuit.observables)
        self.opened, self._angles = self.circuit.opened()
        self._trained_angles = sum(depends_on(angle, WEIGHT) for angle in self._angles)

    @abstractmethod
    def at_angles(self, angles: Array) -> Array:
        """The expectations of the opened circuit."""

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas(self._angles, len(self.circuit.weights), self.circuit.inputs)

    @cached_property
    def _ideal_opened(self) -> Simulator:
        return Simulator(self.opened)

    def ideal_at_angles(self, angles: Array) -> Array:
        return self._ideal_opened.expectations(np.empty(0), angles)

    def expectations(self, weights: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        """For each vector of weights with inputs of its own, all in one job."""
        angles = list(map(self._formulas.values, weights, inputs))
        ends = np.cumsum(list(map(len, angles)))[:-1]
        return np.split(self.at_angles(np.concatenate(angles)), ends)

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool, rule: Rule | None = None
    ) -> tuple[Array, Pullback]:
        """Without a `rule`, by the best way that the backend has."""
        angles, count = self._formulas.values(weights, inputs), self._shifted(in_inputs)

        def pullback(slopes: Array) -> Gradient:
            shifted = rule or shifts.by_shift
            in_angles = shifted(self.at_angles, angles, slopes, count) if count else angles[:, :0]
            by_weight, by_input = self._formulas.gradient(weights, inputs, in_angles)
            return Gradient(by_weight, by_input if in_inputs else None)

        return self.at_angles(angles), pullback

    def _shifted(self, in_inputs: bool) -> int:
        """How many of the angles a gradient moves."""
        return len(self._angles) if in_inputs else self._trained_angles

    def program(
        self, weights: Array, scaling: tuple[Array, Array], layers: Array
    ) -> Program | None:
        """As `Simulator.program`, if compiled rollouts can give this backend's expectations."""
        return None

    def book(self, rows: int) -> None:
        """For so many rows that were worked out in its place, by the ideal simulator."""
        return None


class Measuring(Estimator):
    """Runs Qiskit circuits on the backend, one for each measurement setting."""

    @cached_property
    def _measurements(self) -> list[tuple[Any, list[int], Array]]:
        """For each setting: the circuit, the qubits to read, and the eigenvalues."""
        return [
            (
                to_qiskit(self.opened, each.letters),
                [*each.letters],
                each.eigenvalues(self.circuit.observables),
            )
            for each in self.settings
        ]

    @property
    def _numbers_per_row(self) -> int:
        return max(self.opened.inputs, 1 << self.circuit.qubits) * len(self.settings)

    def at_angles(self, angles: Array) -> Array:
        return shifts.in_jobs(len(angles), self._numbers_per_row, lambda r: self._job(angles[r]))

    def _requests(self, angles: Array) -> list[Request]:
        return [Request(circuit, angles, qubits) for circuit, qubits, _ in self._measurements]

    def _job(self, angles: Array) -> Array:
        values = np.empty((len(angles), len(self.circuit.observables)))
        answers = self.backend.measure_all(self._requests(angles))
        for setting, (*_, eigenvalues), probabilities in zip(
            self.settings, self._measurements, answers, strict=True
        ):
            values[:, setting.served] = probabilities @ eigenvalues
        return values


class Simulating(Estimator):
    """The state-vector simulator, which also counts what a device would have run."""

    def book(self, rows: int) -> None:
        self.backend.cost.circuits += rows
        self.backend.cost.device_circuits += rows * len(self.settings)

    def at_angles(self, angles: Array) -> Array:
        self.book(len(angles))
        return self.ideal_at_angles(angles)

    def expectations(self, weights: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        self.book(sum(map(len, inputs)))
        return list(map(self.ideal.expectations, weights, inputs))

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool, rule: Rule | None = None
    ) -> tuple[Array, Pullback]:
        if rule:
            return super().backpropagate(weights, inputs, in_inputs, rule)
        self.book(rows := len(inputs))
        values, adjoint = self.ideal.backpropagate(weights, inputs, in_inputs)

        def pullback(slopes: Array) -> Gradient:
            cost = self.backend.cost
            cost.circuits += rows
            cost.device_circuits += 2 * self._shifted(in_inputs) * rows * len(self.settings)
            return adjoint(slopes)

        return values, pullback

    def program(
        self, weights: Array, scaling: tuple[Array, Array], layers: Array
    ) -> Program | None:
        program = self.ideal.program(weights, scaling, layers)
        return program and dataclasses.replace(program, book=self.book)
