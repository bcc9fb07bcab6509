"""Rule systems as arrays: Rx gates on input qubits, then one MCX gate per rule."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from qexp.core.arrays import Array
from qexp.quantum.inputs import Inputs

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: In `controls`, a qubit that the rule ignores. In `targets`, a rule that is switched off.
UNUSED = -1
#: Expectations closer than this are a tie, so that rounding never picks the action.
TIE = 1e-9


@dataclass(frozen=True)
class RuleSystems:
    """Several candidates' input qubits and rules."""

    inputs: Inputs
    #: [candidate, rule, qubit]: the value that a control must have, or UNUSED.
    controls: Array
    #: [candidate, rule]: the action whose qubit the rule flips, or UNUSED.
    targets: Array
    actions: int

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, which: Array) -> Self:
        return dataclasses.replace(
            self,
            inputs=self.inputs.take(which),
            controls=self.controls[which],
            targets=self.targets[which],
        )

    def rules(self, candidate: int = 0) -> list[tuple[dict[int, int], int]]:
        """The active rules, each as ({qubit: required value}, action)."""
        pairs = zip(
            self.controls[candidate].tolist(), self.targets[candidate].tolist(), strict=True
        )
        return [
            ({qubit: value for qubit, value in enumerate(controls) if value != UNUSED}, target)
            for controls, target in pairs
            if target != UNUSED
        ]

    def with_targets(self, targets: Array) -> Self:
        """Variants of the first candidate, one for each row of `targets`."""
        return dataclasses.replace(self.take(np.zeros(len(targets), int)), targets=targets)

    def used_qubits(self, candidate: int = 0) -> list[int]:
        return sorted({qubit for conditions, _ in self.rules(candidate) for qubit in conditions})

    def add_gates(self, circuit: "QuantumCircuit", wires: list[int], candidate: int = 0) -> None:
        """Append the MCX gates to a circuit that holds the inputs `wires`, then the outputs."""
        for conditions, action in self.rules(candidate):
            target = len(wires) + action
            if conditions:
                state = sum(value << place for place, value in enumerate(conditions.values()))
                circuit.mcx([wires.index(qubit) for qubit in conditions], target, ctrl_state=state)
            else:
                circuit.x(target)

    def circuit(self, wires: list[int], candidate: int = 0) -> "QuantumCircuit":
        """The whole circuit on the inputs `wires`, with one angle parameter for each."""
        from qiskit.circuit import Parameter, QuantumCircuit

        circuit = QuantumCircuit(len(wires) + self.actions)
        for wire in range(len(wires)):
            # Padded, because OpenQASM readers sort the parameters by name.
            circuit.rx(Parameter(f"theta_{wire:03}"), wire)
        self.add_gates(circuit, wires, candidate)
        return circuit


def choose(expectations: Array) -> Array:
    """The action with the lowest <Z> in each row. A tie goes to the first."""
    lowest = expectations.min(axis=-1, keepdims=True)
    actions: Array = np.argmax(expectations <= lowest + TIE, axis=-1)
    return actions
