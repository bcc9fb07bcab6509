"""From a circuit to the plan that the kernels run.

All rotations between two entangling gates on a qubit become one gate, and the entangling gates
vanish into a `Frame`. A controlled rotation is a gate on half of the amplitudes. What
depends on the weights alone is worked out once per call.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from qexp.circuits import plan as layout
from qexp.circuits.circuit import Circuit, Gate
from qexp.circuits.expressions import INPUT, WEIGHT, Expression, depends_on, times
from qexp.circuits.frame import Frame, Pairing
from qexp.circuits.from_qiskit import CONTROLLED, ELEMENTARY, ROTATIONS, lowered
from qexp.circuits.observables import letters_of
from qexp.circuits.plan import AMPLITUDE, ANY_AXIS, LINEAR, MINUS, NO_ANGLE, PLUS, QUATERNION
from qexp.circuits.tape import OPERATORS, Tape
from qexp.core.arrays import Array
from qexp.core.simd import WIDTH

_ONES = 2 * WIDTH
#: Keeps the state and its adjoint, whose lengths are powers of two, out of the same cache sets.
_STAGGER = 17 * AMPLITUDE


class Fused(NamedTuple):
    """A plan, and its scalars before the weights are filled in."""

    plan: Array
    scalars: Array


class Rotations:
    """Collects the sections that turn weights and inputs into each gate's rotation."""

    def __init__(self, circuit: Circuit) -> None:
        self.tape, self.inputs = Tape(len(circuit.weights)), circuit.inputs
        self.nodes: list[tuple[int, int, int]] = []
        self.terms: list[tuple[int, int]] = []
        self.turns: list[tuple[int, int]] = []
        self.links: list[list[int]] = []
        self._places: dict[Expression, int] = {
            (INPUT, index): _ONES + (1 + index) * WIDTH for index in range(circuit.inputs)
        }

    def add(self, run: list[Gate]) -> tuple[int, int]:
        """Gives the range of links whose product is these rotations."""
        first = len(self.links)
        for name, _, (angle,) in run:
            axis, end = ROTATIONS.index(name), len(self.turns)
            if depends_on(angle, INPUT):
                self.links.append([axis, self._place_of(angle), end, end])
                continue
            if len(self.links) == first:
                self.links.append([axis, NO_ANGLE, end, end])
            self.turns.append((axis, self.tape.register_of(angle)))
            self.links[-1][-1] += 1
        return first, len(self.links)

    def _place_of(self, expression: Expression) -> int:
        """Of the lane register that holds it."""
        if (known := self._places.get(expression)) is not None:
            return known
        if isinstance(expression, float) or _is_linear(expression):
            terms = [(self.tape.register_of(k), place) for k, place in self._terms_of(expression)]
            self.nodes.append((LINEAR, len(self.terms), len(self.terms) + len(terms)))
            self.terms += terms
        else:
            operands = list(map(self._place_of, expression[1:]))
            self.nodes.append((OPERATORS.index(expression[0]), operands[0], operands[-1]))
        self._places[expression] = place = _ONES + (self.inputs + len(self.nodes)) * WIDTH
        return place

    def _terms_of(self, expression: Expression) -> Iterator[tuple[Expression, int]]:
        """Pairs of a factor that needs no input and a lane register, whose products sum to it."""
        if isinstance(expression, float) or not depends_on(expression, INPUT):
            yield expression, _ONES
        elif not _is_linear(expression):
            yield 1.0, self._place_of(expression)
        elif expression[0] == "+":
            yield from itertools.chain.from_iterable(map(self._terms_of, expression[1:]))
        else:
            factor, rest = sorted(expression[1:], key=lambda own: depends_on(own, INPUT))
            yield from ((times(factor, own), place) for own, place in self._terms_of(rest))


def _is_linear(expression: tuple[Any, ...]) -> bool:
    """Whether its last operation only adds, scales, or needs no input."""
    if expression[0] == "*":
        return not all(depends_on(operand, INPUT) for operand in expression[1:])
    return expression[0] == "+" or not depends_on(expression, INPUT)


def _runs(circuit: Circuit, frame: Frame, qubits: int) -> list[tuple[Pairing, list[Gate]]]:
    """Each run of rotations on a qubit. The first on every qubit, even if empty, come first."""
    runs = [(frame.pairing(qubit), list[Gate]()) for qubit in range(qubits)]
    open_runs = {qubit: run for qubit, (_, run) in enumerate(runs)}
    for gate in circuit.gates:
        if gate.name not in ROTATIONS:
            control, target = gate.qubits
            if gate.name in CONTROLLED:
                rotation = Gate(gate.name[1:], (target,), gate.angles)
                runs.append((frame.pairing(target, control), [rotation]))
            else:
                frame.absorb(gate.name, control, target)
            for qubit in gate.qubits:
                open_runs.pop(qubit, None)
            continue
        if (qubit := gate.qubits[0]) not in open_runs:
            runs.append((frame.pairing(qubit), open_runs.setdefault(qubit, [])))
        open_runs[qubit].append(gate)
    return runs


def _gate_record(
    pairing: Pairing, run: list[Gate], links: tuple[int, int], qubits: int
) -> list[int]:
    axes = {ROTATIONS.index(gate.name) for gate in run}
    signs = (PLUS if sign > 0 else MINUS for sign in pairing.signs)
    strides = (stride * AMPLITUDE for stride in [*pairing.strides, 0, 0][:qubits])
    axis = axes.pop() if len(axes) == 1 else ANY_AXIS
    pairs, offsets = 1 << len(pairing.strides) >> 1, (pairing.start, pairing.partner)
    return [axis, *links, pairs, *(each * AMPLITUDE for each in offsets), *signs, *strides]


def fused(circuit: Circuit) -> Fused:
    circuit = lowered(circuit, (*ELEMENTARY, *CONTROLLED))
    # A gate's pairs come in two halves, and a control leaves out half of each.
    least = 2 + any(gate.name in CONTROLLED for gate in circuit.gates)
    qubits, rotations = max(least, circuit.qubits), Rotations(circuit)
    runs = _runs(circuit, frame := Frame(qubits), qubits)
    gates = [_gate_record(pairing, run, rotations.add(run), qubits) for pairing, run in runs]
    paulis = (frame.stored(letters_of(each)) for each in circuit.observables)
    observables = [(power, x * AMPLITUDE, z) for power, x, z in paulis]

    def first_gate_with(*kinds: str) -> int:
        uses = (any(depends_on(g.angles[0], k) for g in run for k in kinds) for _, run in runs)
        return next(itertools.compress(itertools.count(), uses), len(runs))

    counts = [qubits, circuit.inputs, len(circuit.weights)]
    counts += first_gate_with(WEIGHT), first_gate_with(WEIGHT, INPUT)
    registers = (1 + circuit.inputs + len(rotations.nodes)) * WIDTH
    lengths = {
        layout.REGISTERS: registers,
        layout.QUATERNIONS: len(rotations.links) * QUATERNION,
        layout.VALUES: len(observables) * WIDTH,
        layout.PRODUCTS: WIDTH << qubits,
        layout.STATE: (AMPLITUDE << qubits) + _STAGGER,
        layout.SLOPES: registers,
        layout.ADJOINT: AMPLITUDE << qubits,
    }
    records = rotations.nodes, rotations.terms, rotations.turns, rotations.links, gates, observables
    sections = [np.array(each, np.int64).ravel() for each in (rotations.tape.steps, *records)]
    places = itertools.accumulate(lengths.values(), initial=_ONES)
    starts = itertools.accumulate(map(len, sections), initial=layout.HEADER)
    plan = np.concatenate([[*counts, *places, *starts], *sections], dtype=np.int64)
    return Fused(plan, np.array(rotations.tape.registers))
