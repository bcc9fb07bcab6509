"""Qiskit Aer's state-vector simulator, without shots or noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.backends.base import GateBackend
from qexp.core.arrays import Array
from qexp.core.cores import cores
from qexp.core.errors import QexpError
from qexp.quantum.diagrams import Diagrams
from qexp.quantum.rules import RuleSystems

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

# Bounds the probabilities that one job returns, to keep a wide generation within memory.
NUMBERS_PER_JOB = 2**24


def _data(job: Any) -> list[Any]:
    result = job.result()
    if not result.success:
        raise QexpError(f"Aer could not run the circuits: {result.status}")
    return [each.data for each in result.results]


def run_on_aer(
    simulator: Any, circuit: "QuantumCircuit", values: Array, **options: Any
) -> list[Any]:
    """The result data for each row of parameter values."""
    if not circuit.num_parameters:
        return _data(simulator.run([circuit] * len(values), **options))
    binds = dict(zip(circuit.parameters, values.T.tolist(), strict=True))
    return _data(simulator.run([circuit], parameter_binds=[binds], **options))


@dataclass(kw_only=True, eq=False)
class Aer(GateBackend):
    @cached_property
    def _simulator(self) -> Any:
        from qiskit_aer import AerSimulator

        return AerSimulator(
            method="statevector",
            max_parallel_threads=cores(),
            max_parallel_experiments=0,
            fusion_enable=False,
        )

    def measure(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        from qiskit_aer.library import SaveProbabilities

        saving = circuit.copy()
        saving.append(SaveProbabilities(len(qubits)), qubits)
        self.cost.circuits += len(values)
        results = run_on_aer(self._simulator, saving, values, shots=1)
        return np.array([result.probabilities for result in results])

    def diagrams(self, systems: RuleSystems) -> Diagrams:
        """With Hadamards on the inputs, one circuit gives a candidate's whole truth table."""
        width = len(systems.inputs.kind) + systems.actions
        per_job = max(1, NUMBERS_PER_JOB >> width)
        tables = []
        for first in range(0, len(systems), per_job):
            batch = range(first, min(first + per_job, len(systems)))
            wires = [systems.used_qubits(candidate) for candidate in batch]
            circuits = [_all_inputs(systems, *pair) for pair in zip(batch, wires, strict=True)]
            self.cost.circuits += len(circuits)
            results = _data(self._simulator.run(circuits, shots=1))
            for used, result in zip(wires, results, strict=True):
                outputs = result.probabilities.reshape(2**systems.actions, -1).argmax(axis=0)
                tables.append((used, outputs >> np.arange(systems.actions)[:, None] & 1))
        return Diagrams.from_truth_tables(systems.inputs, tables)


def _all_inputs(systems: RuleSystems, candidate: int, wires: list[int]) -> "QuantumCircuit":
    from qiskit import QuantumCircuit
    from qiskit_aer.library import SaveProbabilities

    circuit = QuantumCircuit(len(wires) + systems.actions)
    for wire in range(len(wires)):
        circuit.h(wire)
    systems.add_gates(circuit, wires, candidate)
    circuit.append(SaveProbabilities(circuit.num_qubits), circuit.qubits)
    return circuit
