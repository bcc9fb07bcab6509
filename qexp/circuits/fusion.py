"""From a circuit to the plan that the kernels run.

All rotations between two entangling gates on a qubit become one gate, and the entangling gates
vanish into a `Frame`. A controlled rotation is a gate on half of the amplitudes. What
depends on the weights alone is worked out once per call.
"""

from qexp.circuits import plan as layout
from qexp.circuits.circuit import Circuit, Gate
from qexp.circuits.expressions import INPUT, WEIGHT, depends_on
from qexp.circuits.frame import Frame, Pairing
from qexp.circuits.from_qiskit import CONTROLLED, ELEMENTARY, ROTATIONS, lowered
from qexp.circuits.observables import letters_of
from qexp.circuits.plan import AMPLITUDE, ANY_AXIS, MINUS, NO_ANGLE, PLUS, QUATERNION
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

    def add(self, run: list[Gate]) -> tuple[int, int]:
        """Add a run of rotations on one qubit, and return the range of links that they form."""
        first = len(self.links)
        for name, _, (angle,), *_ in run:
            axis, end = ROTATIONS.index(name), len(self.shared)
            if depends_on(angle, INPUT):
                self.links.append([axis, self.place_of(angle), end, end])
                continue
            if len(self.links) == first:
                self.links.append([axis, NO_ANGLE, end, end])
            self.shared.append((axis, self.tape.register_of(angle)))
            self.links[-1][-1] += 1
        return first, len(self.links)


def _runs(circuit: Circuit, frame: Frame, qubits: int) -> list[tuple[Pairing, list[Gate]]]:
    """Split the circuit into runs of rotations on one qubit, and absorb CX and CZ in `frame`.

    Each qubit's first run comes first, even if it is empty.
    """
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


def fused(circuit: Circuit) -> tuple[Array, Array]:
    """Return a circuit's plan, and its scalars as they are before the weights are filled in."""
    circuit = lowered(circuit, (*ELEMENTARY, *CONTROLLED))
    # A gate's pairs come in two halves, and a control leaves out half of each.
    least = 3 if any(gate.name in CONTROLLED for gate in circuit.gates) else 2
    qubits, rotations = max(least, circuit.qubits), Rotations(circuit)
    runs = _runs(circuit, frame := Frame(qubits), qubits)
    gates = [_gate_record(pairing, run, rotations.add(run), qubits) for pairing, run in runs]
    paulis = (frame.stored(letters_of(each)) for each in circuit.observables)
    observables = [(power, x * AMPLITUDE, z) for power, x, z in paulis]

    def first_gate_with(*kinds: str) -> int:
        uses = (any(depends_on(g.angles[0], k) for g in run for k in kinds) for _, run in runs)
        return [*uses, True].index(True)

    numbers = {
        layout.QUBITS: qubits,
        layout.FIRST_TRAINED: first_gate_with(WEIGHT),
        layout.FIRST_VARYING: first_gate_with(WEIGHT, INPUT),
        layout.QUATERNIONS: len(rotations.links) * QUATERNION,
        layout.VALUES: len(observables) * WIDTH,
        layout.PRODUCTS: WIDTH << qubits,
        layout.STATE: (AMPLITUDE << qubits) + _STAGGER,
        layout.ADJOINT: AMPLITUDE << qubits,
    }
    return rotations.plan(numbers, (rotations.shared, rotations.links, gates, observables))
