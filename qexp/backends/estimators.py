"""What a gate backend gives for one circuit: expectation values, gradients and a compiled form."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from qexp.backends.requests import Request
from qexp.circuits import shifts
from qexp.circuits.circuit import MAX_STATE_QUBITS
from qexp.circuits.expressions import WEIGHT, depends_on
from qexp.circuits.observables import Setting, letters_of, settings_for
from qexp.circuits.simulator import Simulator
from qexp.circuits.tape import Formulas
from qexp.circuits.to_qiskit import to_qiskit
from qexp.core.arrays import Array
from qexp.core.cost import Cost
from qexp.core.gradients import ForwardPass, Gradient
from qexp.core.program import Program

#: A gradient rule: `shifts.by_shift`, or another function with its arguments.
Rule = Callable[[shifts.Measure, Array, Array, int], Array]


class CircuitRunner(Protocol):
    """What an estimator asks of its backend. Every `GateBackend` has it."""

    cost: Cost
    takes_wide_models: ClassVar[bool]

    def measure_all(self, requests: Sequence[Request]) -> list[Array]:
        """Return the probabilities [row, reading] for each request."""


class Estimator:
    """Runs one circuit on one backend, and adds all that it runs to the backend's cost.

    It measures a Qiskit circuit for each measurement setting. Simulators override that.

    A device is given the *opened* circuit, in which every angle that can vary is a parameter. So a
    shared weight is shifted once for each use, and the chain rule is applied here.

    Args:
        backend: The backend whose `estimator` method made it.
        ideal: The circuit's simulator without noise.
    """

    #: Whether it has gradients by the adjoint method, which never holds all rows' angles at once.
    has_adjoint: ClassVar[bool] = False

    def __init__(self, backend: CircuitRunner, ideal: Simulator) -> None:
        self.backend, self.ideal, self.circuit = backend, ideal, ideal.circuit
        self.settings = settings_for(self.circuit.observables)
        self.opened, self._angles = self.circuit.opened()
        self._trained_angles = sum(depends_on(angle, WEIGHT) for angle in self._angles)
        self._in_groups = backend.takes_wide_models and self.circuit.qubits > MAX_STATE_QUBITS

    @cached_property
    def _measurements(self) -> list[tuple[Any, list[int], Array]]:
        """The circuit, the qubits to read and the eigenvalues, for each measurement setting."""
        return list(map(self._measurement, self.settings))

    def _measurement(self, setting: Setting) -> tuple[Any, list[int], Array]:
        from scipy.linalg import block_diag

        circuit, qubits = to_qiskit(self.opened, setting.letters), [*setting.letters]
        paulis, parts = self.circuit.observables, [setting]
        if self._in_groups:
            parts = [Setting(letters_of(paulis[place]), [place]) for place in setting.served]
            circuit.metadata["groups"] = [list(map(qubits.index, each.letters)) for each in parts]
        return circuit, qubits, block_diag(*(each.eigenvalues(paulis) for each in parts))

    @cached_property
    def _numbers_per_row(self) -> int:
        readings = 1 << self.circuit.qubits
        if self._in_groups:
            readings = sum(1 << len(letters_of(each)) for each in self.circuit.observables)
        return max(self.opened.inputs, readings) * len(self.settings)

    def at_angles(self, angles: Array) -> Array:
        """Return the opened circuit's expectation values [row, observable] at [row, angle]."""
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

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas(self._angles, len(self.circuit.weights), self.circuit.inputs)

    @cached_property
    def _ideal_opened(self) -> Simulator:
        return Simulator(self.opened)

    def ideal_at_angles(self, angles: Array) -> Array:
        """Return what `at_angles` would without noise, and count no cost."""
        return self._ideal_opened.expectations(np.empty(0), angles)

    def expectations(self, weights: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        """Evaluate several candidates in one job.

        Args:
            weights: Each candidate's weights.
            inputs: For each candidate, its own inputs [row, input].

        Returns:
            For each candidate, the expectation values [row, observable].
        """
        angles = list(map(self._formulas.values, weights, inputs))
        ends = np.cumsum(list(map(len, angles)))[:-1]
        return np.split(self.at_angles(np.concatenate(angles)), ends)

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool, rule: Rule | None = None
    ) -> ForwardPass:
        """Evaluate one candidate, and prepare its gradient.

        Args:
            weights: The candidate's weights.
            inputs: The inputs, as [row, input].
            in_inputs: Whether the gradient in the inputs is wanted too.
            rule: How to find the gradient. None takes the best way that the backend has.

        Returns:
            The expectation values [row, observable], and a function that takes a loss's derivative
            in each of them to the loss's gradient.
        """
        angles, count = self._formulas.values(weights, inputs), self._shifted(in_inputs)

        def pullback(slopes: Array) -> Gradient:
            shifted = rule or shifts.by_shift
            in_angles = shifted(self.at_angles, angles, slopes, count) if count else angles[:, :0]
            by_weight, by_input = self._formulas.gradient(weights, inputs, in_angles)
            return Gradient(by_weight, by_input if in_inputs else None)

        return self.at_angles(angles), pullback

    def _shifted(self, in_inputs: bool) -> int:
        """Return how many of the angles a gradient shifts."""
        return len(self._angles) if in_inputs else self._trained_angles

    def held_angles(self, rule: Rule | None) -> int:
        """Return how many angles `backpropagate` holds in memory for each row."""
        return 0 if self.has_adjoint and not rule else len(self._angles)

    def program(
        self, weights: Array, scaling: tuple[Array, Array], layers: Array
    ) -> Program | None:
        """Return what `Simulator.program` does, with this backend's noise, if that compiles."""
        return None

    def book(self, rows: int) -> None:
        """Add so many rows to the cost, for which the ideal simulator stood in."""


class Simulating(Estimator):
    """Asks the state-vector simulator, and also counts what a device would have run."""

    has_adjoint = True

    def book(self, rows: int) -> None:
        """Count a simulated circuit for each row, and a device's for each row and setting."""
        self.backend.cost.circuits += rows
        self.backend.cost.device_circuits += rows * len(self.settings)

    def at_angles(self, angles: Array) -> Array:
        """Simulate the opened circuit at each row of angles."""
        self.book(len(angles))
        return self.ideal_at_angles(angles)

    def expectations(self, weights: Sequence[Array], inputs: Sequence[Array]) -> list[Array]:
        """Return the simulator's expectation values for each candidate."""
        self.book(sum(map(len, inputs)))
        return list(map(self.ideal.expectations, weights, inputs))

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool, rule: Rule | None = None
    ) -> ForwardPass:
        """Return the expectation values, and without a `rule` their adjoint gradient."""
        if rule:
            return super().backpropagate(weights, inputs, in_inputs, rule)
        rows, cost = len(inputs), self.backend.cost
        self.book(rows)
        values, adjoint = self.ideal.backpropagate(weights, inputs, in_inputs)

        def pullback(slopes: Array) -> Gradient:
            cost.circuits += rows
            cost.device_circuits += 2 * self._shifted(in_inputs) * rows * len(self.settings)
            return adjoint(slopes)

        return values, pullback
