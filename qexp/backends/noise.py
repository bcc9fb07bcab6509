"""Noise: the same on every gate, that of a device's snapshot, or a user's own."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qexp.backends.aer_calls import run_on_aer
from qexp.backends.forms import BASIS, measured_qubits
from qexp.backends.mitigation import through
from qexp.circuits.from_qiskit import standard_gates
from qexp.circuits.noisy.channels import matrix_of
from qexp.core.arrays import Array
from qexp.core.cores import cores
from qexp.core.errors import InputError

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


#: Up to here, one density matrix costs less than the shots of a few decisions.
MAX_DENSITY_QUBITS = 11


#: A gate's name, and its qubits or None for any.
Site = tuple[str, tuple[int, ...] | None]


class Noise:
    """Aer's errors: one after each gate at some sites, and one of readout on some qubits."""

    def __init__(self, basis: Sequence[str], gates: dict[Site, Any], readouts: dict[Any, Any]):
        """In `readouts`, None stands for any qubit."""
        self.basis, self.gates, self._readouts = list(basis), gates, readouts
        self._covering = functools.lru_cache(256)(self._cover)
        self.matrix = functools.cache(self._matrix)

    @classmethod
    def even(
        cls, one_qubit: float, two_qubit: float, flip: float, relaxations: Sequence[Any] = ()
    ) -> Self:
        """Depolarising errors, and readings that flip either way.

        `relaxations` has what each of its qubits suffers during a gate on one, and on two.
        """
        from qiskit_aer.noise import ReadoutError, depolarizing_error

        one, two = depolarizing_error(one_qubit, 1), depolarizing_error(two_qubit, 2)
        if relaxations:
            short, long = relaxations
            one, two = one.compose(short), two.compose(long.tensor(long))
        gates: dict[Site, Any] = {("sx", None): one, ("x", None): one, ("cx", None): two}
        return cls(BASIS, gates, {None: ReadoutError([[1 - flip, flip], [flip, 1 - flip]])})

    @classmethod
    def of_device(cls, machine: Any) -> Self:
        from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

        target = machine.target
        gates: dict[Site, Any] = {
            (name, tuple(qubits)): e for name, qubits, e in basic_device_gate_errors(target=target)
        }
        readouts = {qubit: error for (qubit,), error in basic_device_readout_errors(target=target)}
        return cls(machine.operation_names, gates, readouts)

    @classmethod
    def of_model(cls, model: Any) -> Self:
        """A NoiseModel has no public way to ask for its errors."""
        gates: dict[Site, Any] = {(n, None): e for n, e in model._default_quantum_errors.items()}
        for name, own in model._local_quantum_errors.items():
            gates |= {(name, qubits): error for qubits, error in own.items()}
        if any(len(qubits) > 1 for qubits in model._local_readout_errors):
            raise InputError("it has a readout error of several qubits. Give each qubit its own.")
        readouts = {qubit: error for (qubit,), error in model._local_readout_errors.items()}
        basis = [name for name in model.basis_gates if name in standard_gates()]
        return cls(basis, gates, readouts | {None: model._default_readout_error})

    def error(self, name: str, qubits: tuple[int, ...]) -> Any:
        """Aer's, or None."""
        return self.gates.get((name, qubits), self.gates.get((name, None)))

    def _matrix(self, name: str, qubits: tuple[int, ...]) -> Array | None:
        """The same as a map of Pauli coefficients."""
        error = self.error(name, qubits)
        if error is None or (name, qubits) in self.gates:
            return error and matrix_of(error.to_quantumchannel())
        return self.matrix(name, ()) if qubits else matrix_of(error.to_quantumchannel())

    def readout(self, qubit: int) -> Array:
        """The chances [state, reading]."""
        error = self._readouts.get(qubit, self._readouts.get(None))
        return np.eye(2) if error is None else np.asarray(error.probabilities)

    def model(self, circuit: "QuantumCircuit") -> Any:
        """Aer converts a whole noise model in every run, so each circuit gets only its own part."""
        return self._covering(tuple(sorted(sites_of(circuit))))

    def _cover(self, used: tuple[tuple[str, tuple[int, ...]], ...]) -> Any:
        from qiskit_aer.noise import NoiseModel

        model = NoiseModel(self.basis)
        for name, qubits in used:
            if (name, qubits) in self.gates:
                model.add_quantum_error(self.gates[name, qubits], name, qubits, warnings=False)
            if name == "measure":
                model.add_readout_error(self.readout(qubits[0]), qubits, warnings=False)
        for name in sorted({name for name, _ in used if (name, None) in self.gates}):
            model.add_all_qubit_quantum_error(self.gates[name, None], name, warnings=False)
        return model

    def chances(self, circuit: "QuantumCircuit", values: Array) -> Array:
        """Of each reading of a transpiled circuit, for each row, from Aer's density matrix."""
        from qiskit_aer import AerSimulator
        from qiskit_aer.library import SaveProbabilities

        qubits, saving = measured_qubits(circuit), circuit.copy_empty_like()
        for gate in circuit.data:
            if gate.name != "measure":
                saving.append(gate)
        for qubit in qubits:
            if (error := self.error("measure", (qubit,))) is not None:
                saving.append(error.to_quantumchannel(), [qubit])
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


def sites_of(circuit: "QuantumCircuit") -> set[tuple[str, tuple[int, ...]]]:
    """The name and the qubits of each of its gates."""
    places = {qubit: place for place, qubit in enumerate(circuit.qubits)}
    return {(gate.name, tuple(map(places.__getitem__, gate.qubits))) for gate in circuit.data}
