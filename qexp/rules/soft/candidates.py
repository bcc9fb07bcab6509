"""A generation of rule systems, ready to act on any gate backend."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.base import GateBackend, ones_in
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.program import Program
from qexp.evaluation.candidates import Candidates, Measured
from qexp.rules.soft.diagrams import Diagrams
from qexp.rules.soft.program import program_of
from qexp.rules.soft.systems import UNUSED, RuleSystems, choose

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def candidates_on(backend: GateBackend, systems: RuleSystems) -> Candidates:
    return backend.pick(formula=_by_formula, circuits=_by_circuits)(backend, systems)


def _by_formula(_: GateBackend, systems: RuleSystems) -> Candidates:
    return ClosedForms(Diagrams.from_rules(systems))


def _by_circuits(backend: GateBackend, systems: RuleSystems) -> Candidates:
    """One circuit for each candidate's whole truth table if possible, or else for each decision."""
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


def _wired(systems: RuleSystems, candidate: int) -> tuple["QuantumCircuit", list[int]]:
    """The circuit on the inputs that it uses, and its action qubits."""
    wires = systems.used_qubits(candidate)
    return systems.circuit(wires, candidate), [*range(len(wires), len(wires) + systems.actions)]


def _request(systems: RuleSystems, candidate: int, features: Array) -> Request:
    circuit, outputs = _wired(systems, candidate)
    angles = systems.inputs.angles(features, candidate)[:, systems.used_qubits(candidate)]
    return Request(circuit, angles, outputs)


def _inputs_alone(systems: RuleSystems) -> Program:
    """Rules that copy each used input to an output of its own."""
    wires = list(map(systems.used_qubits, range(len(systems))))
    width = max(1, *map(len, wires))
    controls = np.full((len(systems), width, systems.controls.shape[2]), UNUSED, np.int8)
    for own, used in zip(controls, wires, strict=True):
        own[range(len(used)), used] = 1
    targets = np.tile(np.arange(width), (len(systems), 1))
    return program_of(Diagrams.from_rules(RuleSystems(systems.inputs, controls, targets, width)))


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

    def expectations(self, features: dict[int, Array]) -> list[Array]:
        """<Z> [observation, action] of the candidate at each index, all in one job."""
        requests = [_request(self.systems, *each) for each in features.items()]
        return [1 - 2 * ones_in(chances) for chances in self.backend.measure_all(requests)]

    def decide_each(self, features: dict[int, Array]) -> list[Array]:
        return list(map(choose, self.expectations(features)))

    def program(self) -> Program | None:
        circuits = (_wired(self.systems, candidate) for candidate in range(len(self)))
        return self.backend.program(circuits, lambda: _inputs_alone(self.systems))
