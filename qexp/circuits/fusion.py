"""From a circuit to the plan that the kernels run.

All rotations between two entangling gates on a qubit become one gate, and the entangling gates
vanish into a `Frame`. A controlled rotation is a gate on half of the amplitudes. What
depends on the weights alone is worked out once per call. Light cones share the rotations.
"""

from qexp.circuits import plan as layout
from qexp.circuits.circuit import Circuit, Gate
from qexp.circuits.expressions import INPUT, WEIGHT, depends_on
from qexp.circuits.frame import Frame, Pairing
from qexp.circuits.from_qiskit import ROTATIONS
from qexp.circuits.observables import letters_of
from qexp.circuits.ordering import State, cheapest_states
from qexp.circuits.plan import (
    AMPLITUDE,
    ANY_AXIS,
    BY_SUMS,
    MINUS,
    NO_ANGLE,
    OPENING,
    PLUS,
    QUATERNION,
)
from qexp.circuits.registers import Registers
from qexp.core.arrays import Array
from qexp.core.simd import WIDTH

#: Keeps the state and its adjoint, whose lengths are powers of two, out of the same cache sets.
_STAGGER = 17 * AMPLITUDE


class Rotations(Registers):
    """Collects the sections that turn weights and inputs into each gate's rotation."""

    def __init__(self, circuit: Circuit) -> None:
        super().__init__(len(circuit.weights), circuit.inputs)
        self.shared: list[tuple[int, int]] = []
        self.links: list[list[int]] = []
        self._known: dict[tuple[int, ...], tuple[int, int]] = {}

    def add(self, run: list[Gate]) -> tuple[int, int]:
        """Add a run of rotations on one qubit, and return the range of links that they form."""
        # By identity, since equal gates may recur and formulas may be long.
        if known := self._known.get(key := tuple(map(id, run))):
            return known
        first = len(self.links)
        for name, _, (angle,), *_ in run:
            axis, end = ROTATIONS.index(name[-2:]), len(self.shared)
            if depends_on(angle, INPUT):
                self.links.append([axis, self.place_of(angle), end, end])
                continue
            if len(self.links) == first:
                self.links.append([axis, NO_ANGLE, end, end])
            self.shared.append((axis, self.tape.register_of(angle)))
            self.links[-1][-1] += 1
        return self._known.setdefault(key, (first, len(self.links)))


def _runs(state: State, frame: Frame) -> list[tuple[Pairing, list[Gate], int]]:
    """Return each run's pairs, gates and axis, in the order to run. `frame` absorbs CX and CZ."""
    any_axis = ANY_AXIS if state.opened == len(state.bits) else BY_SUMS
    runs = []
    for number, (width, (qubits, gates, needed)) in enumerate(state.steps):
        bits = [state.bits[qubit] for qubit in qubits]
        if not needed:
            frame.absorb(gates[0].name, *bits)
            continue
        axes = {ROTATIONS.index(gate.name[-2:]) for gate in gates}
        axis = OPENING if number < len(state.bits) else axes.pop() if len(axes) == 1 else any_axis
        runs.append((width, number, (frame.pairing(width, *reversed(bits)), gates, axis)))
    return [run for *_, run in sorted(runs)]


def _gate_record(pairing: Pairing, axis: int, links: tuple[int, int], qubits: int) -> list[int]:
    signs = (PLUS if sign > 0 else MINUS for sign in pairing.signs)
    strides = (stride * AMPLITUDE for stride in [*pairing.strides, *[0] * qubits][:qubits])
    pairs, offsets = 1 << len(pairing.strides) >> 1, (pairing.start, pairing.partner)
    return [axis, *links, pairs, *(each * AMPLITUDE for each in offsets), *signs, *strides]


def fused(circuit: Circuit) -> tuple[Array, Array]:
    """Return a circuit's plan, and its scalars as they are before the weights are filled in.

    Raises:
        InputError: A light cone is too wide.
    """
    states, rotations = cheapest_states(circuit), Rotations(circuit)
    qubits = max((len(state.bits) for state in states), default=0)
    gates, observables, cones = list[list[int]](), list[tuple[int, ...]](), []

    def first_gate_with(*kinds: str) -> int:
        uses = (any(depends_on(g.angles[0], k) for g in run for k in kinds) for _, run, _ in runs)
        return first + next((index for index, used in enumerate(uses) if used), len(runs))

    for state in states:
        runs = _runs(state, frame := Frame(len(state.bits)))
        first, first_observable = len(gates), len(observables)
        gates += [
            _gate_record(pairs, axis, rotations.add(run), qubits) for pairs, run, axis in runs
        ]
        for index in state.observables:
            letters = letters_of(circuit.observables[index]).items()
            power, x, z = frame.stored({state.bits[qubit]: letter for qubit, letter in letters})
            observables.append((power, x * AMPLITUDE, z, index))
        own = first, len(gates), first_gate_with(WEIGHT), first_gate_with(WEIGHT, INPUT)
        cones.append((len(state.bits), state.opened, *own, first_observable, len(observables)))
    numbers = {
        layout.QUBITS: qubits,
        layout.WORK: sum(1 << n for state in states for n, step in state.steps if step.needed),
        layout.QUATERNIONS: len(rotations.links) * QUATERNION,
        layout.VALUES: len(observables) * WIDTH,
        layout.PRODUCTS: WIDTH << qubits,
        layout.STATE: (AMPLITUDE << qubits) + _STAGGER,
        layout.ADJOINT: AMPLITUDE << qubits,
    }
    return rotations.plan(numbers, (rotations.shared, rotations.links, gates, observables, cones))
