"""Noise for Aer: the same on every gate, or that of a device's snapshot."""

import functools
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.backends.aer_calls import run_on_aer
from qexp.backends.forms import BASIS, measured_qubits
from qexp.backends.mitigation import through
from qexp.core.arrays import Array
from qexp.core.cores import cores

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


#: Up to here, one density matrix costs less than the shots of a few decisions.
MAX_DENSITY_QUBITS = 11


class Noise(ABC):
    """The errors of gates and of readout."""

    @abstractmethod
    def model(self, circuit: "QuantumCircuit") -> Any:
        """An Aer NoiseModel that covers this circuit."""

    @abstractmethod
    def readout(self, qubit: int) -> Array:
        """The chances [state, reading]."""

    def chances(self, circuit: "QuantumCircuit", values: Array) -> Array:
        """Of each reading of a transpiled circuit, for each row, from its density matrix."""
        from qiskit_aer import AerSimulator
        from qiskit_aer.library import SaveProbabilities

        qubits, saving = measured_qubits(circuit), circuit.copy_empty_like()
        for gate in circuit.data:
            if gate.name != "measure":
                saving.append(gate)
        saving.append(SaveProbabilities(len(qubits)), qubits)
        simulator = AerSimulator(
            method="density_matrix",
            noise_model=self.model(saving),
            max_parallel_threads=cores(),
            max_parallel_experiments=0,
        )
        distinct, places = np.unique(values, axis=0, return_inverse=True)
        results = run_on_aer(simulator, saving, distinct)
        chances = np.array([result.probabilities for result in results]).clip(0)
        chances = through(chances, list(map(self.readout, qubits)))[places.ravel()]
        normalized: Array = chances / chances.sum(axis=1, keepdims=True)
        return normalized


class EvenNoise(Noise):
    """Depolarising errors, and readings that flip either way."""

    def __init__(self, one_qubit: float, two_qubit: float, flip: float) -> None:
        from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

        self._flips, self._model = np.array([[1 - flip, flip], [flip, 1 - flip]]), NoiseModel(BASIS)
        self._model.add_all_qubit_quantum_error(depolarizing_error(one_qubit, 1), ["sx", "x"])
        self._model.add_all_qubit_quantum_error(depolarizing_error(two_qubit, 2), ["cx"])
        self._model.add_all_qubit_readout_error(ReadoutError(self._flips))

    def model(self, circuit: "QuantumCircuit") -> Any:
        return self._model

    def readout(self, qubit: int) -> Array:
        return self._flips


class DeviceNoise(Noise):
    """Aer converts a whole noise model in every run, so each circuit gets only its own part."""

    def __init__(self, machine: Any) -> None:
        from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

        self._basis, target = machine.operation_names, machine.target
        self._gates = {(n, tuple(q)): e for n, q, e in basic_device_gate_errors(target=target)}
        self._readouts = {q[0]: error for q, error in basic_device_readout_errors(target=target)}
        self._covering = functools.lru_cache(256)(self._cover)

    def model(self, circuit: "QuantumCircuit") -> Any:
        used = {
            (gate.name, tuple(circuit.find_bit(qubit).index for qubit in gate.qubits))
            for gate in circuit.data
        }
        return self._covering(tuple(sorted(used)))

    def _cover(self, used: tuple[tuple[str, tuple[int, ...]], ...]) -> Any:
        from qiskit_aer.noise import NoiseModel

        model = NoiseModel(self._basis)
        for name, qubits in used:
            if (name, qubits) in self._gates:
                model.add_quantum_error(self._gates[name, qubits], name, qubits, warnings=False)
            if name == "measure" and qubits[0] in self._readouts:
                model.add_readout_error(self._readouts[qubits[0]], qubits, warnings=False)
        return model

    def readout(self, qubit: int) -> Array:
        return self._readouts[qubit].probabilities if qubit in self._readouts else np.eye(2)
