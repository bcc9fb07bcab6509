"""Which states are simulated for a circuit, and in what order each gets its qubits and gates.

It is either the whole state, or one for each light cone. A cone's state is given a qubit only when
a gate needs it, so most gates run on a fraction of its amplitudes.
"""

from typing import NamedTuple

from qexp.circuits.circuit import IDLE, MAX_STATE_QUBITS, Circuit, Gate
from qexp.circuits.cones import Cone, light_cones, widest_cone
from qexp.circuits.from_qiskit import CONTROLLED, ELEMENTARY, ROTATIONS, parts_among

#: A gate costs as much as so many amplitudes before it has touched any.
_GATE_OVERHEAD = 8


class Step(NamedTuple):
    """A run of rotations on the last of its qubits, under any other's control, or a CX or a CZ."""

    qubits: tuple[int, ...]
    gates: list[Gate]
    #: A bit for each qubit that the state must have by then. CX and CZ need none.
    needed: int


class State(NamedTuple):
    """How one state is simulated."""

    #: The place in the state of each of the circuit's qubits that it has.
    bits: dict[int, int]
    #: How many qubits it has from the start.
    opened: int
    #: Each step, after the number of qubits that it runs on. The qubits' first runs come first.
    steps: list[tuple[int, Step]]
    observables: list[int]

    @property
    def work(self) -> int:
        """The amplitudes that its gates pass over, with what each gate costs besides."""
        later = [width for width, step in self.steps[len(self.bits) :] if step.needed]
        widths = *range(1, len(self.bits) + 1), *later
        return sum(_GATE_OVERHEAD + (1 << width) for width in widths)


def _steps(gates: list[Gate], qubits: list[int]) -> list[Step]:
    """Join the rotations into runs. Each qubit's first run comes first, even if it is empty."""
    needed = {qubit: 1 << bit for bit, qubit in enumerate(qubits)}
    # The part of what a qubit needs that a CZ passes on. It leaves out the CZ since its last run.
    passed = dict(needed)
    open_runs = {qubit: list[Gate]() for qubit in qubits}
    steps = [Step((qubit,), open_runs[qubit], needed[qubit]) for qubit in qubits]
    for gate in gates:
        first, last = gate.qubits[0], gate.qubits[-1]
        if gate.name in ROTATIONS:
            if last not in open_runs:
                passed[last] = needed[last]
                steps.append(Step(gate.qubits, open_runs.setdefault(last, []), needed[last]))
            open_runs[last].append(gate)
            continue
        if gate.name == "cz":
            needed[first] |= passed[last]
            needed[last] |= passed[first]
        else:
            both = needed[first] | needed[last]
            needed[first] = needed[last] = passed[first] = passed[last] = both
        steps.append(Step(gate.qubits, [gate], needed[last] if gate.name in CONTROLLED else 0))
        for qubit in gate.qubits:
            open_runs.pop(qubit, None)
    return steps


def _state(parts: list[list[Gate]], cone: Cone, at_once: bool = False) -> State:
    """Order a cone, from the `parts` of each gate. It may be given all its qubits `at_once`."""
    gates = [part for index in cone.gates for part in parts[index]]
    # A gate's pairs come in two halves, and a control leaves out half of each.
    least = 3 if any(gate.name in CONTROLLED for gate in gates) else 2
    qubits = [*cone.qubits, *range(len(cone.qubits) - least, 0)]
    steps, opened = _steps(gates, qubits), len(qubits) if at_once else least
    waiting = {step.needed for step in steps}
    wanted = set() if at_once else {step.needed for step in steps[len(qubits) :]}
    order, widths, missing = list[int](), dict[int, int](), (1 << len(qubits)) - 1
    while missing:
        # Next comes a qubit of the step that lacks the fewest.
        lacking = filter(None, (needed & missing for needed in wanted))
        order.append(min(lacking, key=int.bit_count, default=missing & -missing).bit_length() - 1)
        missing ^= 1 << order[-1]
        for needed in waiting:
            if not needed & missing:
                widths.setdefault(needed, max(len(order), opened))
    steps[: len(qubits)] = [steps[bit] for bit in order]
    bits = {qubits[bit]: place for place, bit in enumerate(order)}
    return State(bits, opened, [(widths[step.needed], step) for step in steps], cone.observables)


def cheapest_states(circuit: Circuit) -> list[State]:
    """Return a state for each light cone, or the one whole state if that is less work.

    Raises:
        InputError: A light cone is too wide.
    """
    kept, qubits, ways = (*ELEMENTARY, *CONTROLLED), circuit.qubits, []
    parts = [[] if gate.name in IDLE else [*parts_among(kept, gate)] for gate in circuit.gates]
    if is_narrow := qubits <= MAX_STATE_QUBITS:
        whole = Cone([*range(qubits)], [*range(len(parts))], [*range(len(circuit.observables))])
        ways.append([_state(parts, whole, at_once=True)])
    # Very many observables share a narrow state well, and their cones would take long to find.
    are_few = 0 < len(circuit.observables) <= qubits**2
    if not is_narrow or (are_few and widest_cone(circuit, qubits - 1) < qubits):
        ways.append([_state(parts, cone) for cone in light_cones(circuit)])
    return min(ways, key=lambda states: sum(state.work for state in states))
