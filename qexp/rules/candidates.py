"""A generation of rule systems, ready to act on any gate backend."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.base import GateBackend
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.program import Program
from qexp.evaluation.candidates import Candidates, Measured
from qexp.rules.diagrams import Diagrams
from qexp.rules.program import program_of
from qexp.rules.systems import RuleSystems, choose

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def candidates_on(backend: GateBackend, systems: RuleSystems) -> Candidates:
    """Closed forms where the backend can give them, and otherwise a circuit per decision."""
    if backend.closed_forms:
        return ClosedForms(Diagrams.from_rules(systems))
    if (readings := backend.truth_tables(_gates_alone(systems))) is None:
        return MeasuredCircuits(systems, backend)
    tables = [
        (systems.used_qubits(candidate), reading >> np.arange(systems.actions)[:, None] & 1)
        for candidate, reading in enumerate(readings)
    ]
    return ClosedForms(Diagrams.from_truth_tables(systems.inputs, tables))


def _gates_alone(systems: RuleSystems) -> Iterator[tuple["QuantumCircuit", int]]:
    from qiskit import QuantumCircuit

    for candidate in range(len(systems)):
        wires = systems.used_qubits(candidate)
        circuit = QuantumCircuit(len(wires) + systems.actions)
        systems.add_gates(circuit, wires, candidate)
        yield circuit, len(wires)


def measured_expectations(backend: GateBackend, systems: RuleSystems, features: Array) -> Array:
    """<Z> [observation, action], from one circuit per observation."""
    return _expectations(systems, backend.measure(*_request(systems, 0, features)))


def _request(systems: RuleSystems, candidate: int, features: Array) -> Request:
    wires = systems.used_qubits(candidate)
    angles = systems.inputs.angles(features, candidate)[:, wires]
    outputs = list(range(len(wires), len(wires) + systems.actions))
    return Request(systems.circuit(wires, candidate), angles, outputs)


def _expectations(systems: RuleSystems, chances: Array) -> Array:
    bits = np.arange(2**systems.actions)[:, None] >> np.arange(systems.actions) & 1
    expectations: Array = chances @ (1 - 2 * bits)
    return expectations


@dataclass(frozen=True)
class ClosedForms(Candidates):
    """Rule systems as decision diagrams."""

    diagrams: Diagrams
    portable = True

    def __len__(self) -> int:
        return len(self.diagrams.spans)

    def take(self, which: Array) -> "ClosedForms":
        return ClosedForms(self.diagrams.take(which))

    def decide(self, features: Array) -> Array:
        return self.diagrams.decide(features)

    def identities(self) -> list[int]:
        return self.diagrams.fingerprints()

    def program(self) -> Program:
        return program_of(self.diagrams)


@dataclass(frozen=True)
class MeasuredCircuits(Measured):
    """Under shots or noise, every decision takes a circuit of its own."""

    systems: RuleSystems
    backend: GateBackend

    def __len__(self) -> int:
        return len(self.systems)

    def take(self, which: Array) -> "MeasuredCircuits":
        return MeasuredCircuits(self.systems.take(which), self.backend)

    def decide_each(self, features: dict[int, Array]) -> list[Array]:
        requests = [_request(self.systems, *each) for each in features.items()]
        return [choose(_expectations(self.systems, c)) for c in self.backend.measure_all(requests)]
