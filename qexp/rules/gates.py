"""The circuit of either kind of rule system: Rx gates on the inputs, and then MCX gates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.base import GateBackend
from qexp.core.arrays import Array
from qexp.core.errors import QexpError

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: An MCX gate: pairs of (control qubit, required value), and its target.
Gate = tuple[tuple[tuple[int, int], ...], int]


@dataclass(frozen=True)
class Gates:
    """MCX gates on so many input qubits, then action qubits, and then any work qubits."""

    gates: tuple[Gate, ...]
    inputs: int
    actions: int
    work: int = 0

    @property
    def width(self) -> int:
        """The number of qubits."""
        return self.inputs + self.actions + self.work

    @property
    def outputs(self) -> list[int]:
        """The action qubits, which are the ones that are measured."""
        return list(range(self.inputs, self.inputs + self.actions))

    def circuit(self, rotations: bool = True) -> "QuantumCircuit":
        """Return the Qiskit circuit. With `rotations`, each input has an Rx with a parameter."""
        from qiskit.circuit import Parameter, QuantumCircuit

        circuit = QuantumCircuit(self.width)
        for wire in range(self.inputs if rotations else 0):
            # The number is padded, because OpenQASM readers sort the parameters by name.
            circuit.rx(Parameter(f"theta_{wire:03}"), wire)
        for controls, target in self.gates:
            if controls:
                state = sum(value << place for place, (_, value) in enumerate(controls))
                circuit.mcx([wire for wire, _ in controls], target, ctrl_state=state)
            else:
                circuit.x(target)
        return circuit

    def truth_table(self) -> Array:
        """Return the reading of the action qubits for each pattern of the inputs."""
        states = np.arange(2**self.inputs)
        for controls, target in self.gates:
            mask = sum(1 << wire for wire, _ in controls)
            states ^= (states & mask == sum(value << wire for wire, value in controls)) << target
        return states >> self.inputs


def confirm_truth_tables(backend: GateBackend, each: list[Gates]) -> bool:
    """Run each circuit once on all of its inputs, after which its closed form can stand in for it.

    Returns:
        Whether the backend gave the tables. One with shots or noise cannot.

    Raises:
        QexpError: A table is not the one that the gates define.
    """
    tables = backend.truth_tables((gates.circuit(rotations=False), gates.inputs) for gates in each)
    if tables and not all(map(np.array_equal, tables, map(Gates.truth_table, each))):
        raise QexpError(f"backend={backend.name} gave a wrong truth table for MCX gates.")
    return tables is not None
