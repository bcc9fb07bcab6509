"""One circuit on `density`: its transpiled forms, and how their readings are mitigated."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from qexp.backends.simulators.with_noise import WithNoise
from qexp.backends.transpiled.forms import Form, Logical, measured_qubits
from qexp.backends.transpiled.mitigation import (
    CALIBRATION_SHOTS,
    apply_to_each_bit,
    readout_inverses,
)
from qexp.backends.transpiled.transpiling import ShotCount
from qexp.circuits.expressions import INPUT, Expression
from qexp.circuits.noisy.channels import Channel, ZRotation, channels_of
from qexp.circuits.noisy.cones import NoisyCones
from qexp.circuits.noisy.program import Part
from qexp.circuits.noisy.simulator import NoisySimulator
from qexp.circuits.readings import normalized
from qexp.core.arrays import Array, Data
from qexp.core.component import configurable
from qexp.core.gradients import Gradient


@configurable
class ExactNoise(WithNoise):
    """A backend that knows each noisy state exactly, so that its shots are optional."""

    shots: ShotCount | None

    def __post_init__(self) -> None:
        super().__post_init__()
        #: Whether some observables that share their shots on a device were given their own.
        self.has_split_shots = False

    def facts(self) -> Data:
        return super().facts() | ({"shots_by_cone": True} if self.has_split_shots else {})

    def draws(self) -> tuple[int, int]:
        """Return the shots of a decision, or 0 for exact probabilities, and a seed for them."""
        return (self.shots, self.new_seed()) if self.shots else (0, 0)


class NoisyCircuit:
    """One circuit with the noise of `density`, from which each form's simulators are made.

    Args:
        backend: Supplies the transpiler, the noise, the shots and the mitigation.
        logical: The circuit, with the qubits to read.
        formulas: The expression that each parameter stands for. By default they are the inputs.
        counts: The numbers of weights and of inputs that those expressions have.
    """

    def __init__(
        self,
        backend: ExactNoise,
        logical: Logical,
        formulas: Sequence[Expression] | None = None,
        counts: tuple[int, int] | None = None,
    ) -> None:
        names = [each.name for each in logical.circuit.parameters]
        own = formulas or [(INPUT, place) for place in range(len(names))]
        self.backend, self._logical = backend, logical
        self._formulas = dict(zip(names, own, strict=True))
        self.weights, self.inputs = counts or (0, len(names))
        self._cones: dict[Form, NoisyCones] = {}
        backend.latest = logical

    def _maps(self, form: Form) -> Iterator[Channel | ZRotation]:
        circuit, noise = self.backend.transpiled(self._logical, form), self.backend.noise
        return channels_of(circuit, noise.timed(circuit), self._formulas, noise.matrices)

    @cached_property
    def _physical(self) -> dict[int, int]:
        """For each qubit that is read, the device's qubit on which it ends."""
        ends = measured_qubits(self.backend.transpiled(self._logical, Form.PLAIN))
        return dict(zip(self._logical.qubits, ends, strict=True))

    def simulator(self, form: Form, qubits: Sequence[int] | None) -> NoisySimulator:
        """Make the simulator of a form, which is cut to the light cone of any `qubits`."""
        read = [self._physical[qubit] for qubit in qubits or self._logical.qubits]
        if qubits and form not in self._cones:
            self._cones[form] = NoisyCones(self._maps(form))
        maps = self._cones[form].cone_of(read) if qubits else self._maps(form)
        readouts = {qubit: self.backend.noise.readout(qubit) for qubit in read}
        return NoisySimulator(maps, readouts, self.weights, self.inputs)


class Reader:
    """Reads one circuit on `density`: simulates each of its forms, and mitigates the readings.

    Args:
        circuit: The circuit.
        qubits: Some of the qubits that it reads, to simulate only their light cone.
        is_counted: Whether its circuits and shots are added to the cost.
    """

    def __init__(
        self, circuit: NoisyCircuit, qubits: Sequence[int] | None = None, is_counted: bool = True
    ) -> None:
        self._backend, self._circuit, self._qubits = circuit.backend, circuit, qubits
        self._is_counted, self.inputs = is_counted, circuit.inputs
        #: The simulator of each of the backend's forms, with the weight of its readings.
        self.simulators = {
            circuit.simulator(form, qubits): weight for form, weight in self._backend.forms.items()
        }
        self.plain = next(iter(self.simulators))
        self.readings = self.plain.readings

    @property
    def bytes(self) -> int:
        """The memory that its schedules take."""
        return sum(each.schedule.integers.nbytes for each in self.simulators)

    @cached_property
    def _calibration_probabilities(self) -> Array:
        """The readings' probabilities with all qubits set to 0, and with all set to 1."""
        nothing = np.zeros(self._circuit.weights), np.zeros((1, self.inputs))
        both = [
            self._circuit.simulator(form, self._qubits).probabilities(*nothing)[0]
            for form in (Form.ZEROS, Form.ONES)
        ]
        return normalized(np.array(both, float))

    def _inverses(self, drawn: bool) -> list[Array]:
        """Return each bit's readout correction.

        If `drawn`, it is from new shots, as on a device.
        """
        backend = self._backend
        if backend.mitigation != "readout":
            return []
        counts = self._calibration_probabilities
        if drawn and backend.shots:
            counts = backend.rng.multinomial(CALIBRATION_SHOTS, counts)
            if self._is_counted:
                backend.book(len(counts), CALIBRATION_SHOTS)
        return list(readout_inverses(*counts))

    def book(self, rows: int) -> None:
        """Count the circuits and shots of so many rows."""
        if self._is_counted:
            self._backend.book(rows * len(self.simulators), self._backend.shots or 0)

    def measure(self, weights: Array, inputs: Array, drawn: bool = True) -> Array:
        """Return the mitigated frequencies [row, reading].

        Unless they are `drawn`, they are exact probabilities, and nothing is booked.
        """
        backend = self._backend
        first, *others = (
            each.probabilities(weights, inputs, *(backend.draws() if drawn else ()))
            for each in self.simulators
        )
        if drawn:
            self.book(len(inputs))
        if others:
            first = np.tensordot([*self.simulators.values()], [first, *others], 1)
        return apply_to_each_bit(first, self._inverses(drawn))

    def corrected(self, layer: Array, drawn: bool = True) -> Array:
        """Fold readout mitigation into a `layer` [reading, output], to suit raw readings."""
        return apply_to_each_bit(layer.T, [each.T for each in self._inverses(drawn)]).T

    def gradient(
        self, weights: Array, inputs: Array, gradients: Array, in_inputs: bool
    ) -> Gradient:
        """Backpropagate a loss's `gradients` in the exact, mitigated probabilities."""
        raw = self.corrected(gradients.T, drawn=False).T
        return summed(
            each.gradient(weights, inputs, w * raw, in_inputs)
            for each, w in self.simulators.items()
        )

    def parts(self, weights: Array, corrected: Array) -> list[Part]:
        """Return each form as a part of a compiled decision, with its share of the layer."""
        return [Part(each, weights, share * corrected) for each, share in self.simulators.items()]


def summed(gradients: Iterable[Gradient]) -> Gradient:
    """Add up the gradients of several circuits, one at a time since there may be a thousand."""
    each = iter(gradients)
    by_weight, by_input = next(each)
    for gradient in each:
        by_weight += gradient.weights
        if by_input is not None:
            by_input += gradient.inputs
    return Gradient(by_weight, by_input)
