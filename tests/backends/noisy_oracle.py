"""Aer's density matrix under a whole NoiseModel, with nothing of qexp's noise or simulator."""

import functools

import numpy as np
from qiskit.quantum_info import Pauli, random_quantum_channel
from qiskit_aer import AerSimulator, noise

from qexp.backends.estimators import Measuring
from qexp.backends.forms import Form, Logical, measured_qubits


def random_model(seed, basis):
    """Any channels at all, for all qubits or for some, and readout errors that are not even."""
    rng, model = np.random.default_rng(seed), noise.NoiseModel(basis)

    def error(qubits):
        kind = rng.integers(3)
        if kind == 0:
            return noise.depolarizing_error(rng.uniform(0, 0.05), qubits)
        if kind == 1:
            damping = [noise.amplitude_damping_error(rng.uniform(0, 0.05)) for _ in range(qubits)]
            return functools.reduce(noise.QuantumError.tensor, damping)
        wild = random_quantum_channel(2**qubits, rank=2, seed=int(rng.integers(2**30)))
        return noise.QuantumError([(wild, 0.03), (Pauli("I" * qubits), 0.97)])

    for name in [*basis, "measure"]:
        qubits = 1 + (name in ("cx", "cz", "rzz"))
        model.add_all_qubit_quantum_error(error(qubits), name)
        model.add_quantum_error(error(qubits), name, rng.permutation(3)[:qubits].tolist(), False)
    for qubit in range(5):
        false, missed = rng.uniform(0, 0.1, 2)
        model.add_readout_error([[1 - false, false], [missed, 1 - missed]], [qubit])
    return model


class OnAersDensityMatrix:
    """Stands in for `backend`, from which it takes only the transpiled circuits."""

    def __init__(self, backend, model):
        self._backend, self._errors = backend, model.to_dict()["errors"]
        self._simulator = AerSimulator(method="density_matrix", noise_model=model)
        self._model = model

    def estimator(self, ideal):
        return Measuring(self, ideal)

    def _flips(self, qubit):
        readouts = [each for each in self._errors if each["type"] == "roerror"]
        own = [each for each in readouts if (qubit,) in map(tuple, each.get("gate_qubits", ()))]
        found = own or [each for each in readouts if "gate_qubits" not in each]
        return np.array(found[0]["probabilities"]) if found else np.eye(2)

    def measure(self, circuit, values, qubits):
        run = self._backend.transpiled(Logical.of(circuit, qubits), Form.PLAIN)
        read, saving = measured_qubits(run), run.remove_final_measurements(inplace=False)
        for qubit in read:
            own = self._model._local_quantum_errors.get("measure", {}).get((qubit,))
            if error := own or self._model._default_quantum_errors.get("measure"):
                saving.append(error.to_quantumchannel(), [qubit])
        saving.save_probabilities(read)
        names = [each.name for each in circuit.parameters]
        rows = [dict(zip(names, row, strict=True)) for row in values]
        bound = [saving.assign_parameters(row, strict=False) for row in rows]
        results = self._simulator.run(bound, shots=1).result().results
        flips = functools.reduce(np.kron, map(self._flips, reversed(read)))
        return np.array([each.data.probabilities for each in results]) @ flips

    def measure_all(self, requests):
        return [self.measure(*request) for request in requests]
