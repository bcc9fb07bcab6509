"""The probability of each reading of a Qiskit circuit, from the state-vector simulator."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.circuits.circuit import MAX_STATE_QUBITS
from qexp.circuits.expressions import INPUT
from qexp.circuits.from_qiskit import from_qiskit
from qexp.circuits.simulator import Simulator
from qexp.core.arrays import Array
from qexp.core.deadline import check_time
from qexp.core.errors import InputError

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: Reading n qubits takes 2^n observables. Past this, Qiskit's state vector is as quick.
MAX_READ_QUBITS = 12
_KEPT_CIRCUITS = 64


class Readings:
    """Measures Qiskit circuits exactly, and keeps the simulators of the latest ones.

    A circuit is recognised by its content, since a caller may change it or build it anew.
    """

    def __init__(self) -> None:
        self.latest: list[tuple[Any, Simulator | None]] = []

    def __call__(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        """Compute the probability of each reading of some qubits.

        Args:
            circuit: The circuit, without measurements.
            values: Its parameters' values, as [row, parameter].
            qubits: The qubits to read. Bit k of a reading is `qubits[k]`.

        Returns:
            The probabilities, as [row, reading].

        Raises:
            InputError: The values do not fit the circuit's parameters.
        """
        if np.ndim(values) != 2 or np.shape(values)[1] != circuit.num_parameters:
            raise InputError(
                f"The backend was given values of shape {np.shape(values)}. Give it a row for each "
                f"run of the circuit, with a value for each of {circuit.num_parameters} parameters."
            )
        content = list(qubits), list(circuit.qubits), list(circuit.data)
        found = next((each for each in self.latest if each[0] == content), None)
        if found is None:
            found = content, _simulator(circuit, qubits)
            self.latest = [found, *self.latest[: _KEPT_CIRCUITS - 1]]
        if found[1] is None:
            return np.array([_by_qiskit(circuit, row, qubits) for row in values])
        parities = found[1].expectations(np.empty(0), values)
        return _from_parities(np.c_[np.ones(len(values)), parities])


def _simulator(circuit: "QuantumCircuit", qubits: list[int]) -> Simulator | None:
    """Make a simulator of each product of Z on the `qubits`, with the parameters as inputs.

    It returns None for a circuit that is left to Qiskit.
    """
    if not 0 < len(qubits) <= MAX_READ_QUBITS or circuit.num_qubits > MAX_STATE_QUBITS:
        return None
    try:
        own = from_qiskit(circuit, input_name="")
    except InputError:
        return None
    products = ["I" * own.qubits]
    for place in (range(own.qubits)[::-1][qubit] for qubit in qubits):
        products += [f"{each[:place]}Z{each[place + 1 :]}" for each in products]
    fed = own.with_symbols(lambda symbol: (INPUT, symbol[1]))
    return Simulator(
        dataclasses.replace(fed, inputs=len(own.weights), weights=(), observables=(*products[1:],))
    )


def _from_parities(parities: Array) -> Array:
    """Turn expectations [row, product of Z] into probabilities, by a Walsh-Hadamard transform."""
    for _ in range(parities.shape[1].bit_length() - 1):
        even, odd = parities[:, ::2], parities[:, 1::2]
        parities = np.hstack([even + odd, even - odd])
    return normalized(parities)


def normalized(weights: Array) -> Array:
    """Scale each row to sum to 1, after setting to 0 what rounding has made negative."""
    kept = weights.clip(0)
    probabilities: Array = kept / kept.sum(axis=1, keepdims=True)
    return probabilities


def _by_qiskit(circuit: "QuantumCircuit", row: Array, qubits: list[int]) -> Any:
    """Measure a circuit that is too wide for the simulator, or has a gate such as `initialize`."""
    from qiskit.quantum_info import Statevector

    check_time()
    return Statevector(circuit.assign_parameters(row)).probabilities(qubits)
