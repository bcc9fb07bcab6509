"""Soft rule systems as candidates that act by their closed form or through a gate backend."""

from dataclasses import dataclass

import numpy as np

from qexp.backends.base import Computation, GateBackend, ones_in
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.program import Program
from qexp.evaluation.candidates import Candidates, Measured
from qexp.rules.gates import confirm_truth_tables
from qexp.rules.soft.diagrams import Diagrams
from qexp.rules.soft.systems import UNUSED, RuleSystems, choose


@dataclass(frozen=True)
class RuleCircuits(Computation[GateBackend, Candidates]):
    """Rule systems whose every decision is read from a circuit, as in the final test."""

    systems: RuleSystems

    def closed_form(self) -> Candidates:
        return Diagrams.from_rules(self.systems)

    def measured(self, backend: GateBackend) -> Candidates:
        return MeasuredCircuits(self.systems, backend)


class Generation(RuleCircuits):
    """Rule systems in a search. Without noise, a circuit is run once, for its truth table."""

    def measured(self, backend: GateBackend) -> Candidates:
        each = list(map(self.systems.gates, range(len(self.systems))))
        if not backend.noisy and confirm_truth_tables(backend, each):
            return self.closed_form()
        return super().measured(backend)


def _inputs_alone(systems: RuleSystems) -> Program:
    """Compile rules that copy each used input to an output of its own."""
    wires = list(map(systems.used_qubits, range(len(systems))))
    width = max(1, *map(len, wires))
    controls = np.full((len(systems), width, systems.controls.shape[2]), UNUSED, np.int8)
    for own, used in zip(controls, wires, strict=True):
        own[range(len(used)), used] = 1
    targets = np.tile(np.arange(width), (len(systems), 1))
    return Diagrams.from_rules(RuleSystems(systems.inputs, controls, targets, width)).program()


@dataclass(frozen=True)
class MeasuredCircuits(Measured):
    """Rule systems under shots or noise, where every decision takes a circuit of its own."""

    systems: RuleSystems
    backend: GateBackend

    def __len__(self) -> int:
        return len(self.systems)

    def take(self, which: Array) -> "MeasuredCircuits":
        return MeasuredCircuits(self.systems.take(which), self.backend)

    def expectations(self, features: dict[int, Array]) -> list[Array]:
        """Return <Z> [observation, action] of the candidate at each index, all from one job."""
        systems, requests = self.systems, []
        for candidate, rows in features.items():
            gates = systems.gates(candidate)
            angles = systems.inputs.angles(rows, candidate)[:, systems.used_qubits(candidate)]
            requests.append(Request(gates.circuit(), angles, gates.outputs))
        return [
            1 - 2 * ones_in(probabilities) for probabilities in self.backend.measure_all(requests)
        ]

    def decide_each(self, features: dict[int, Array]) -> list[Array]:
        return list(map(choose, self.expectations(features)))

    def program(self) -> Program | None:
        each = map(self.systems.gates, range(len(self)))
        circuits = ((gates.circuit(), gates.outputs) for gates in each)
        return self.backend.program(circuits, lambda: _inputs_alone(self.systems))
