"""A wide circuit as a matrix product state on Aer, at a cost that is bounded beforehand.

Such a state keeps its qubits in a row. The numbers that it needs at a *bond* between two neighbours
grow with each gate across that bond. See Vidal, "Efficient classical simulation of slightly
entangled quantum computations", 2003.
"""

from typing import TYPE_CHECKING

import numpy as np

from qexp.circuits.from_qiskit import qubit_indices

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: How often an instruction can double a bond. Any other can do so twice.
_DOUBLINGS = {"cx": 1, "cz": 1, "ecr": 1, "rzz": 1, "quantum_channel": 0}
#: In amplitudes of a state vector, what a gate costs for each cube of its bond.
_BOND_WORK = 16


def in_a_row(circuit: "QuantumCircuit", most_work: int) -> tuple["QuantumCircuit", int] | None:
    """Renumber a circuit's qubits, and add swaps, so that each gate acts on neighbours.

    Aer would otherwise move the qubits by itself, to places where the bonds have no known bound.

    Args:
        circuit: The circuit, with its measurements or what it saves.
        most_work: The most work that the bonds may cause in one run.

    Returns:
        The new circuit and a bound on that work, or None if the bound is too high.
    """
    from scipy.sparse import csgraph, csr_array

    gates = [(g, qubit_indices(circuit, g)) for g in circuit.data if g.name != "barrier"]
    joined = np.zeros((circuit.num_qubits,) * 2)
    for gate, qubits in gates:
        if not gate.is_directive():
            joined[np.ix_(qubits, qubits)] = 1
    places = np.argsort(csgraph.reverse_cuthill_mckee(csr_array(joined)))
    row, doublings, work = circuit.copy_empty_like(), np.zeros(len(places)), 0
    for gate, qubits in gates:
        wires, passed = places[[*qubits]].tolist(), range(0)
        if len(wires) > 1 and not gate.is_directive():
            low, high = min(wires), max(wires)
            doublings[low:high] += _DOUBLINGS.get(gate.name, 2)
            # A qubit that passes a bond can double it once more, on its way there and back.
            work += int(
                _BOND_WORK * (8 ** doublings[low] + 16 * sum(8 ** doublings[low + 1 : high]))
            )
            if work > most_work or len(wires) > 2:
                return None
            wires[wires.index(high)], passed = low + 1, range(low + 1, high)
        for wire in reversed(passed):
            row.swap(wire, wire + 1)
        row.append(gate.operation, wires, gate.clbits, copy=False)
        for wire in passed:
            row.swap(wire, wire + 1)
    return row, work
