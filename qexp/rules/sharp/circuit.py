"""A list of rules as a circuit that sets exactly one action qubit, and acting through it."""

import functools
import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.base import GateBackend
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.errors import QexpError
from qexp.core.program import Program
from qexp.envs.spaces.space import Space
from qexp.evaluation.candidates import Candidates, Measured
from qexp.rules.sharp.genome import Lists, program_of
from qexp.rules.sharp.lists import Condition, Rule, Rules
from qexp.rules.sharp.logic import Logic

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: A list with more disjoint cases than this gets a work qubit per rule instead.
MAX_CASES = 256
#: The widest circuit whose whole truth table is taken during a search.
MAX_TABLE_QUBITS = 14

#: An MCX gate: pairs of (control qubit, required value), and its target.
Gate = tuple[tuple[tuple[int, int], ...], int]


@dataclass(frozen=True)
class Gates:
    """The wiring alone. Its qubits are the inputs, then the actions, then any work qubits."""

    gates: tuple[Gate, ...]
    inputs: int
    actions: int
    work: int = 0

    @property
    def width(self) -> int:
        return self.inputs + self.actions + self.work

    @property
    def outputs(self) -> list[int]:
        return list(range(self.inputs, self.inputs + self.actions))

    def circuit(self, rotations: bool = True) -> "QuantumCircuit":
        from qiskit.circuit import Parameter, QuantumCircuit

        circuit = QuantumCircuit(self.width)
        for wire in range(self.inputs * rotations):
            # Padded, because OpenQASM readers sort the parameters by name.
            circuit.rx(Parameter(f"theta_{wire:03}"), wire)
        for controls, target in self.gates:
            if controls:
                state = sum(value << place for place, (_, value) in enumerate(controls))
                circuit.mcx([wire for wire, _ in controls], target, ctrl_state=state)
            else:
                circuit.x(target)
        return circuit

    def truth_table(self) -> Array:
        """The reading of the action qubits for each pattern of the inputs."""
        states = np.arange(2**self.inputs)
        for controls, target in self.gates:
            mask = sum(1 << wire for wire, _ in controls)
            states ^= (states & mask == sum(value << wire for wire, value in controls)) << target
        return states >> self.inputs


class Wiring:
    """A qubit for each question that a list asks. A condition and its opposite share one.

    Where the rules conclude with formulas, the default and each rule stand in for the actions.
    """

    def __init__(self, system: Rules, space: Space) -> None:
        system = system if space.actions else system.numbered()
        self._space, logic = space, Logic(system, space)
        self.questions: list[Condition] = []
        wires: dict[object, tuple[int, int]] = {}
        for condition, mask in logic.masks.items():
            if (condition.terms, mask) not in wires:
                opposite = logic.anything[condition.terms] & ~mask
                wires[condition.terms, opposite] = len(self.questions), 0
                wires[condition.terms, mask] = len(self.questions), 1
                self.questions.append(condition)

        def control(condition: Condition, holds: bool = True) -> tuple[int, int]:
            wire, value = wires[condition.terms, logic.masks[condition]]
            return wire, value if holds else 1 - value

        inputs, actions = len(self.questions), len(space.actions) or len(system.conclusions)
        cases = list(itertools.islice(logic.cases(system, logic.anything), MAX_CASES + 1))
        if len(cases) <= MAX_CASES:
            gates = [
                (tuple(sorted(itertools.starmap(control, answers))), inputs + action)
                for answers, action in cases
            ]
            self.gates = Gates(tuple(gates), inputs, actions)
            return
        gates, none_yet = [], list[tuple[int, int]]()
        for flag, (conditions, action) in enumerate(system.rules, inputs + actions):
            controls = set(map(control, conditions))
            if len(controls) == len(dict(controls)):
                gates += [((*sorted(controls), *none_yet), flag), (((flag, 1),), inputs + action)]
                none_yet.append((flag, 0))
        gates.append((tuple(none_yet), inputs + system.default))
        self.gates = Gates(tuple(gates), inputs, actions, len(system.rules))

    def angles(self, features: Array) -> Array:
        """[observation, input]: pi where the answer is yes, and otherwise 0."""
        answers = [each.holds(features, self._space) for each in self.questions]
        angles: Array = np.pi * np.reshape(answers, (len(answers), len(features))).T
        return angles

    def request(self, features: Array) -> Request:
        return Request(_circuit(self.gates), self.angles(features), self.gates.outputs)


def within(qubits: int, system: Rules, space: Space) -> tuple[Rules, Wiring]:
    """The list without as many of its last rules as keep its circuit from fitting."""
    while (wiring := Wiring(system, space)).gates.width > qubits and system.rules:
        system = Rules(system.rules[:-1], system.default)
    return system, wiring


def _decisions(backend: GateBackend, requests: list[Request]) -> list[Array]:
    """The action whose qubit reads 1 most often."""
    return [ones.argmax(axis=1) for ones in backend.ones_on_basis_states(requests)]


_circuit = functools.lru_cache(maxsize=256)(Gates.circuit)


class OnBackend:
    """Gives candidates that act as they do on a backend that runs their circuits."""

    def __init__(self, backend: GateBackend) -> None:
        self._backend = backend
        self._confirmed: set[Gates] = set()
        self._has_tables = not backend.noisy

    def candidates(self, lists: Lists) -> Candidates:
        wirings = [Wiring(lists.layout.decode(genome), lists.space) for genome in lists.genomes]
        narrow = (each.gates for each in wirings if each.gates.width <= MAX_TABLE_QUBITS)
        new = [gates for gates in dict.fromkeys(narrow) if gates not in self._confirmed]
        if new and self._has_tables:
            self._confirm(new)
        if self._has_tables:
            return lists
        most = self._backend.searched_qubits
        for index in (index for index, each in enumerate(wirings) if each.gates.width > most):
            _, wirings[index] = within(most, lists.layout.decode(lists.genomes[index]), lists.space)
        return MeasuredLists(wirings, lists.space, self._backend)

    def _confirm(self, new: list[Gates]) -> None:
        """Once a wiring's circuit has given its whole table, no decision needs it again."""
        tables = self._backend.truth_tables(
            (gates.circuit(rotations=False), gates.inputs) for gates in new
        )
        self._has_tables = tables is not None
        for gates, table in zip(new, tables or [], strict=False):
            if not np.array_equal(table, gates.truth_table()):
                raise QexpError(f"backend={self._backend.name} gave a wrong table for MCX gates.")
            self._confirmed.add(gates)


@dataclass(frozen=True)
class MeasuredLists(Measured):
    """Every decision is read from a circuit."""

    wirings: list[Wiring]
    space: Space
    backend: GateBackend

    def __len__(self) -> int:
        return len(self.wirings)

    def take(self, which: Array) -> Candidates:
        return MeasuredLists([self.wirings[index] for index in which], self.space, self.backend)

    def decide_each(self, features: dict[int, Array]) -> list[Array]:
        requests = [self.wirings[index].request(rows) for index, rows in features.items()]
        return _decisions(self.backend, requests)

    def program(self) -> Program | None:
        circuits = ((_circuit(each.gates), each.gates.outputs) for each in self.wirings)
        return self.backend.program(circuits, self._answers)

    def _answers(self) -> Program:
        """Rules that put the answer to each question on an output of its own."""
        width = max(len(each.questions) for each in self.wirings)
        rules = ((Rule((q,), i) for i, q in enumerate(each.questions)) for each in self.wirings)
        lists = Lists.of([Rules(tuple(own), width) for own in rules], self.space)
        return program_of(lists.layout, lists.genomes, width + 1, first_only=False)
