"""Light cones: the gates on which an observable depends, and the qubits that those gates reach.

The walk goes from the circuit's end to its start, and notes which Paulis the observable can have
become on each qubit. A gate that commutes with all of them is left out. So a layer of CZ or RZZ on
a line widens a cone by one qubit on each side, in whichever order its gates are written.
"""

import bisect
import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from qexp.circuits.circuit import IDLE, MAX_STATE_QUBITS, Circuit, Gate
from qexp.circuits.observables import letters_of
from qexp.core.errors import InputError

#: For each qubit of a gate, the Pauli that commutes with the gate there. "*" stands for none.
_AXES = {
    name: axes
    for axes, names in {
        "X": "x sx sxdg rx",
        "Y": "y ry",
        "Z": "z s sdg t tdg p u1 rz",
        "XX": "rxx",
        "YY": "ryy",
        "ZZ": "cz cs csdg cp cu1 crz rzz",
        "ZX": "cx csx crx rzx",
        "ZY": "cy cry",
        "Z*": "ch cu cu3",
        "ZZX": "ccx",
        "ZZZ": "ccz",
    }.items()
    for name in names.split()
}


class Cone(NamedTuple):
    """A part of a circuit that gives some of its observables. Each field has indices, in order."""

    qubits: list[int]
    gates: list[int]
    observables: list[int]

    def cut_from(self, circuit: Circuit) -> Circuit:
        """Return the cone as a narrow circuit, with all of the whole one's weights and inputs."""
        gates = (circuit.gates[index] for index in self.gates)
        paulis = (circuit.observables[index] for index in self.observables)
        return replace(
            circuit,
            qubits=len(self.qubits),
            gates=tuple(g._replace(qubits=tuple(map(self.qubits.index, g.qubits))) for g in gates),
            observables=tuple("".join(each[~q] for q in self.qubits[::-1]) for each in paulis),
            layout=circuit.layout and tuple(circuit.layout[qubit] for qubit in self.qubits),
            ancillas=0,
        )


class _Piece(NamedTuple):
    """Gates that are kept or left out together, and the Pauli that they commute with by qubit."""

    gates: list[int]
    axes: dict[int, str]


def _joined(known: str | None, axis: str) -> str:
    return axis if known in (None, axis) else "*"


def _pieces(gates: Sequence[Gate]) -> tuple[list[_Piece], dict[int, list[int]]]:
    """Group the gates, and return the pieces and the numbers of those on each qubit.

    A run of gates on one qubit is one piece, so that all cones share its rotation. So is a Z
    rotation between two equal CX, which is how RZZ is taken apart.
    """
    pieces, on_qubit = list[_Piece](), defaultdict[int, list[int]](list)
    index = 0
    while index < len(gates):
        gate, own = gates[index], [index]
        axes = dict(zip(gate.qubits, _AXES.get(gate.name, "*" * len(gate.qubits)), strict=True))
        following = [(each.name, each.qubits) for each in gates[index + 1 : index + 3]]
        if gate.name == "cx" and following == [("rz", gate.qubits[1:]), ("cx", gate.qubits)]:
            own, axes = [index, index + 1, index + 2], dict.fromkeys(axes, "Z")
        index += len(own)
        if gate.name in IDLE:
            continue
        before = on_qubit[qubit := gate.qubits[0]]
        if len(axes) == 1 and before and len((run := pieces[before[-1]]).axes) == 1:
            run.gates.extend(own)
            run.axes[qubit] = _joined(run.axes[qubit], axes[qubit])
            continue
        for qubit in axes:
            on_qubit[qubit].append(len(pieces))
        pieces.append(_Piece(own, axes))
    return pieces, on_qubit


def each_cone(circuit: Circuit) -> Iterator[Cone]:
    """Yield each observable's own light cone, in a time that follows the cone's size."""
    pieces, on_qubit = _pieces(circuit.gates)

    def visit_before(number: int, qubit: int) -> None:
        if place := bisect.bisect_left(on_qubit[qubit], number):
            heapq.heappush(waiting, -on_qubit[qubit][place - 1])

    for index, observable in enumerate(circuit.observables):
        reached, waiting, gates, last = letters_of(observable), list[int](), [], None
        for qubit in reached:
            visit_before(len(pieces), qubit)
        while waiting:
            if (number := -heapq.heappop(waiting)) == last:
                continue
            last, (own, axes) = number, pieces[number]
            if any(_joined(reached[q], axes[q]) == "*" for q in axes if q in reached):
                gates += own
                reached |= {q: _joined(reached.get(q), axis) for q, axis in axes.items()}
            for qubit in axes:
                if qubit in reached:
                    visit_before(number, qubit)
        # The identity reaches no qubit, but a circuit needs one.
        yield Cone(sorted(reached) or [0], sorted(gates), [index])


def widest_cone(circuit: Circuit, limit: int = MAX_STATE_QUBITS) -> int:
    """Return the qubits of the widest light cone, or of the first that has more than `limit`."""
    widest = 0
    for cone in each_cone(circuit):
        if (widest := max(widest, len(cone.qubits))) > limit:
            break
    return widest


def light_cones(circuit: Circuit, limit: int = MAX_STATE_QUBITS) -> list[Cone]:
    """Return cones that serve all observables. One that lies on another's qubits joins that one.

    Raises:
        InputError: A cone has more than `limit` qubits.
    """
    singles = []
    for cone in each_cone(circuit):
        if len(cone.qubits) > limit:
            raise InputError(
                f"An observable of this circuit depends on {len(cone.qubits)} qubits, its light "
                f"cone, and at most {limit} can be simulated together. Use fewer entangling "
                "layers, or observables on fewer qubits. For one qubit on a line or a ring of CZ "
                f"or RZZ, {(limit - 1) // 2} layers fit."
            )
        singles.append(cone)
    cones, on_qubit = list[Cone](), defaultdict[int, list[Cone]](list)
    for cone in sorted(singles, key=lambda each: -len(each.qubits)):
        for wider in on_qubit[cone.qubits[0]]:
            if set(cone.qubits) <= set(wider.qubits):
                wider.gates[:] = sorted({*wider.gates, *cone.gates})
                bisect.insort(wider.observables, cone.observables[0])
                break
        else:
            cones.append(cone)
            for qubit in cone.qubits:
                on_qubit[qubit].append(cone)
    return cones
