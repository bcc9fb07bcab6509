"""A decision list as a circuit that sets exactly one action qubit, and acting through it."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from qexp.backends.base import Computation, GateBackend
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.program import Program
from qexp.envs.spaces.space import Space
from qexp.evaluation.candidates import Candidates, Measured
from qexp.rules.gates import Gates, confirm_truth_tables
from qexp.rules.sharp.genome import Lists
from qexp.rules.sharp.lists import Condition, Rule, Rules
from qexp.rules.sharp.logic import Logic

#: A list with more disjoint cases than this gets a work qubit per rule instead.
MAX_CASES = 256
#: The widest circuit whose whole truth table is taken during a search.
MAX_TABLE_QUBITS = 14


class Wiring:
    """The gates of a list, with an input qubit for each question that it asks.

    A condition and its opposite share a qubit. Each disjoint case of the list gets one MCX gate, or
    else each rule gets a work qubit. Where rules conclude with formulas, the default and each rule
    stand in for the actions.
    """

    def __init__(self, system: Rules, space: Space) -> None:
        system = system if space.actions else system.numbered()
        self.space, logic = space, Logic(system, space)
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
                (tuple(sorted(map(control, answers, answers.values()))), inputs + action)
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
        """Return the Rx angles [observation, input]: pi where the answer is yes, and else 0."""
        answers = [each.holds(features, self.space) for each in self.questions]
        angles: Array = np.pi * np.reshape(answers, (len(answers), len(features))).T
        return angles

    def request(self, features: Array) -> Request:
        """Return what a backend needs to run the circuit on each observation."""
        return Request(_circuit(self.gates), self.angles(features), self.gates.outputs)


def within(qubits: float, system: Rules, space: Space) -> tuple[Rules, Wiring]:
    """Drop a list's last rules until its circuit fits in `qubits`, and return it and its wiring."""
    while (wiring := Wiring(system, space)).gates.width > qubits and system.rules:
        system = Rules(system.rules[:-1], system.default)
    return system, wiring


_circuit = functools.lru_cache(maxsize=256)(Gates.circuit)


@dataclass(frozen=True)
class ListCircuits(Computation[GateBackend, Candidates]):
    """Rule lists whose every decision is read from a circuit. A list is its own closed form."""

    lists: Lists

    def closed_form(self) -> Candidates:
        return self.lists

    def measured(self, backend: GateBackend) -> Candidates:
        return MeasuredLists(self._wirings(), backend)

    def _wirings(self, qubits: float = np.inf) -> list[Wiring]:
        """Return each list's wiring, cut down to so many qubits."""
        layout = self.lists.layout
        return [within(qubits, layout.decode(own), layout.space)[1] for own in self.lists.genomes]


@dataclass(frozen=True)
class Generation(ListCircuits):
    """Rule lists in a search. Without noise, a circuit is run only once, for its truth table."""

    #: Whether the backend gave a truth table, for all gates that it was asked about so far.
    has_table: dict[Gates, bool]

    def measured(self, backend: GateBackend) -> Candidates:
        if not backend.noisy and self._tables_confirm_the_lists(backend):
            return self.lists
        return MeasuredLists(self._wirings(backend.searched_qubits), backend)

    def _tables_confirm_the_lists(self, backend: GateBackend) -> bool:
        if not all(self.has_table.values()):
            return False
        each = dict.fromkeys(wiring.gates for wiring in self._wirings())
        new = [own for own in each if own.width <= MAX_TABLE_QUBITS and own not in self.has_table]
        is_confirmed = not new or confirm_truth_tables(backend, new)
        self.has_table.update(dict.fromkeys(new, is_confirmed))
        return is_confirmed


@dataclass(frozen=True)
class MeasuredLists(Measured):
    """Decision lists whose every decision is read from a circuit."""

    wirings: list[Wiring]
    backend: GateBackend

    def __len__(self) -> int:
        return len(self.wirings)

    def take(self, which: Array) -> Candidates:
        return MeasuredLists([self.wirings[index] for index in which], self.backend)

    def decide_each(self, features: dict[int, Array]) -> list[Array]:
        requests = [self.wirings[index].request(rows) for index, rows in features.items()]
        # The action is the one whose qubit reads 1 most often.
        return [ones.argmax(axis=1) for ones in self.backend.ones_on_basis_states(requests)]

    def program(self) -> Program | None:
        circuits = ((_circuit(each.gates), each.gates.outputs) for each in self.wirings)
        return self.backend.program(circuits, self._answers)

    def _answers(self) -> Program:
        """Compile rules that put the answer to each question on an output of its own."""
        width = max(len(each.questions) for each in self.wirings)
        rules = ((Rule((q,), i) for i, q in enumerate(each.questions)) for each in self.wirings)
        lists = Lists.of([Rules(tuple(own), width) for own in rules], self.wirings[0].space)
        return lists.compiled(width + 1, first_only=False)
