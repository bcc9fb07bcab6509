"""One circuit on `density`: its transpiled forms, and how their readings are mitigated."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.transpiled.forms import Form, Logical, measured_qubits
from qexp.backends.transpiled.mitigation import CALIBRATION_SHOTS, readout_inverses, through
from qexp.circuits.expressions import INPUT, Expression
from qexp.circuits.noisy.channels import channels_of
from qexp.circuits.noisy.program import Part
from qexp.circuits.noisy.simulator import NoisySimulator
from qexp.core.arrays import Array
from qexp.core.gradients import Gradient

if TYPE_CHECKING:
    from qexp.backends.density import Density


class Reader:
    """The circuit's parameters are the inputs, unless they stand for `formulas`.

    Those are expressions of so many weights and inputs as `counts` says.
    """

    def __init__(
        self,
        backend: "Density",
        logical: Logical,
        formulas: Sequence[Expression] | None = None,
        counts: tuple[int, int] | None = None,
    ) -> None:
        names = [each.name for each in logical.circuit.parameters]
        own = formulas or [(INPUT, place) for place in range(len(names))]
        self._backend, self._logical = backend, logical
        self._formulas = dict(zip(names, own, strict=True))
        self._weights, self.inputs = counts or (0, len(names))
        backend.check_width(logical.circuit.num_qubits)
        #: One for each of the backend's forms.
        self.simulators = list(map(self._simulator, backend.forms))
        self.bytes = sum(each.table.integers.nbytes for each in self.simulators)

    def _simulator(self, form: Form) -> NoisySimulator:
        circuit, noise = self._backend.transpiled(self._logical, form), self._backend.noise
        readouts = {qubit: noise.readout(qubit) for qubit in measured_qubits(circuit)}
        maps = channels_of(circuit, noise.timed(circuit), self._formulas, noise.matrices)
        return NoisySimulator(maps, readouts, self._weights, self.inputs)

    @cached_property
    def _calibration_chances(self) -> Array:
        nothing = np.zeros(self._weights), np.zeros((1, self.inputs))
        both = [self._simulator(form).chances(*nothing)[0] for form in (Form.ZEROS, Form.ONES)]
        chances = np.array(both, float).clip(0)
        normalized: Array = chances / chances.sum(axis=1, keepdims=True)
        return normalized

    def _inverses(self, drawn: bool) -> list[Array]:
        """A device measures its readout errors anew for each job."""
        backend = self._backend
        if backend.mitigation != "readout":
            return []
        counts = self._calibration_chances
        if drawn and backend.shots:
            counts = backend.rng.multinomial(CALIBRATION_SHOTS, counts)
            backend.book(len(counts), CALIBRATION_SHOTS)
        return list(readout_inverses(*counts))

    def book(self, rows: int) -> None:
        self._backend.book(rows * len(self.simulators), self._backend.shots or 0)

    def measure(self, weights: Array, inputs: Array, drawn: bool = True) -> Array:
        """The mitigated shares [row, reading]. Unless `drawn`, they are exact and not booked."""
        backend = self._backend
        first, *others = (
            each.chances(weights, inputs, *(backend.draws() if drawn else ()))
            for each in self.simulators
        )
        self.book(len(inputs) * drawn)
        if others:
            first = np.tensordot([*backend.forms.values()], [first, *others], 1)
        return through(first, self._inverses(drawn))

    def corrected(self, layer: Array, drawn: bool = True) -> Array:
        """A `layer` [reading, output] that is for mitigated readings, made fit for raw ones."""
        return through(layer.T, [each.T for each in self._inverses(drawn)]).T

    def gradient(self, weights: Array, inputs: Array, slopes: Array, in_inputs: bool) -> Gradient:
        """From a loss's `slopes` in the exact, mitigated shares."""
        raw = self.corrected(slopes.T, drawn=False).T
        pairs = zip(self.simulators, self._backend.forms.values(), strict=True)
        return summed([each.gradient(weights, inputs, w * raw, in_inputs) for each, w in pairs])

    def parts(self, weights: Array, corrected: Array) -> list[Part]:
        pairs = zip(self.simulators, self._backend.forms.values(), strict=True)
        return [Part(each, weights, share * corrected) for each, share in pairs]


def summed(gradients: Sequence[Gradient]) -> Gradient:
    by_weight, by_input = zip(*gradients, strict=True)
    return Gradient(np.sum(by_weight, 0), None if by_input[0] is None else np.sum(by_input, 0))
