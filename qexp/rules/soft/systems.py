"""Rule systems as arrays: Rx gates on input qubits, then one MCX gate per rule."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qexp.core.arrays import Array
from qexp.quantum.inputs import Inputs
from qexp.rules.gates import Gates

#: In `controls`, a qubit that the rule ignores. In `targets`, a rule that is switched off.
UNUSED = -1
#: Expectations closer than this are a tie, so that rounding never picks the action.
TIE = 1e-9
#: The first nodes of a decision diagram are the constants "never" and "always".
CONSTANTS = 2


@dataclass(frozen=True)
class RuleSystems:
    """The input qubits and the rules of several candidates."""

    inputs: Inputs
    #: The value that each control must have, or UNUSED, as [candidate, rule, qubit].
    controls: Array
    #: The action whose qubit each rule flips, or UNUSED, as [candidate, rule].
    targets: Array
    #: The number of action qubits.
    actions: int

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, which: Array) -> Self:
        """Return the candidates at the indices `which`."""
        controls, targets = self.controls[which], self.targets[which]
        return type(self)(self.inputs.take(which), controls, targets, self.actions)

    def rules(self, candidate: int = 0) -> list[tuple[dict[int, int], int]]:
        """Return a candidate's active rules, each as ({qubit: required value}, action)."""
        pairs = zip(
            self.controls[candidate].tolist(), self.targets[candidate].tolist(), strict=True
        )
        return [
            ({qubit: value for qubit, value in enumerate(controls) if value != UNUSED}, target)
            for controls, target in pairs
            if target != UNUSED
        ]

    def with_targets(self, targets: Array) -> Self:
        """Return variants of the first candidate, one for each row of `targets`."""
        return dataclasses.replace(self.take(np.zeros(len(targets), int)), targets=targets)

    def without(self, groups: Sequence[Any]) -> Self:
        """Return the first candidate, and then a variant without each rule or list of rules."""
        targets = np.tile(self.targets, (len(groups) + 1, 1))
        for row, group in enumerate(groups, 1):
            targets[row, group] = UNUSED
        return self.with_targets(targets)

    def firing_probabilities(self, features: Array) -> list[float]:
        """Return the probability that each rule's controls all match, for one observation."""
        ones = np.sin(self.inputs.angles(features)[0] / 2) ** 2
        return [
            math.prod(ones[qubit] if value else 1 - ones[qubit] for qubit, value in rule.items())
            for rule, _ in self.rules()
        ]

    def used_qubits(self, candidate: int = 0) -> list[int]:
        """Return the input qubits that control any of a candidate's rules."""
        return sorted({qubit for conditions, _ in self.rules(candidate) for qubit in conditions})

    def gates(self, candidate: int = 0, wires: list[int] | None = None) -> Gates:
        """Return one MCX gate per rule, on the input qubits `wires`, or else on the used ones."""
        wires = wires or self.used_qubits(candidate)
        gates = (
            (tuple(zip(map(wires.index, rule), rule.values(), strict=True)), len(wires) + action)
            for rule, action in self.rules(candidate)
        )
        return Gates(tuple(gates), len(wires), self.actions)


def choose(expectations: Array) -> Array:
    """Return the action with the lowest <Z> in each row. A tie goes to the first."""
    lowest = expectations.min(axis=-1, keepdims=True)
    actions: Array = np.argmax(expectations <= lowest + TIE, axis=-1)
    return actions
