"""Places a wide line or ring of qubits on a device, where it needs no swaps and meets few errors.

Qiskit's own search gives up at such widths, or runs through couplers that are broken. This one is
an integer program, as for a travelling salesman who visits a given number of towns. A line is a
ring through one more, imaginary qubit, which is joined to all the others.
"""

import bisect
import functools
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.circuits.from_qiskit import qubit_indices
from qexp.circuits.observables import ring
from qexp.core.deadline import check_time
from qexp.core.errors import InputError

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: A gate with this error is out of order. IBM reports those with an error of 1.
_BROKEN = 0.5
#: About how often a shallow circuit uses a pair, for each time that it reads a qubit.
_USES = 2
#: The solver's limits are on steps, since a limit in time would change the result.
_ROUNDS, _LIMITS = 40, {"mip_rel_gap": 0.1, "node_limit": 200}

#: Each qubit and each pair of qubits, with its error.
_Errors = tuple[tuple[tuple[int, ...], float], ...]


def placed(circuit: "QuantumCircuit", target: Any, may_swap: bool) -> list[int] | None:
    """Choose the device's qubits for a circuit whose gates join only neighbours on a ring.

    Args:
        circuit: The circuit.
        target: The device's Qiskit Target.
        may_swap: Whether a circuit that finds no place is left to Qiskit, which adds swaps.

    Returns:
        The device's qubit for each of the circuit's, or None if Qiskit is to choose.

    Raises:
        InputError: It finds no place, and may not swap.
    """
    width, gates = circuit.num_qubits, (g for g in circuit.data if g.name != "barrier")
    joined = {frozenset(qubit_indices(circuit, gate)) for gate in gates if len(gate.qubits) > 1}
    if not joined or joined - set(map(frozenset, ring(width))):
        return None
    errors, is_ring = _errors_of(target), {0, width - 1} in joined
    if (found := _best(errors, width, is_ring)) or may_swap:
        return found
    if is_ring:
        raise InputError(
            f"No ring of {width} working qubits was found on the device, and swaps would add much "
            "noise. Use policy.entangler=cz_line."
        )
    longest = bisect.bisect(range(2, width), False, key=lambda n: not _best(errors, n, False)) + 1
    raise InputError(
        f"The longest line of working qubits that was found on the device has {longest}, and the "
        f"circuit needs {width}. Lower policy.qubits, or use another backend.device."
    )


def _errors_of(target: Any) -> _Errors:
    """List the error of each qubit's readout, and of the gates on each pair that works."""
    errors = {}
    for name, sites in target.items():
        for qubits, properties in sites.items():
            error = getattr(properties, "error", None) or 0
            if name == "measure":
                errors[qubits] = error
            elif len(qubits or ()) == 2 and error < _BROKEN:
                errors[min(qubits), max(qubits)] = _USES * error
    return tuple(sorted(errors.items()))


@functools.lru_cache(16)
def _best(errors: _Errors, width: int, is_ring: bool) -> list[int] | None:
    """Return a line or ring of qubits whose errors sum to nearly the least, if one is found."""
    from scipy.optimize import milp
    from scipy.sparse import csgraph

    # Each qubit and each pair has a variable, which is 1 if it is used. -1 is the imaginary qubit.
    qubits = [site[0] for site, _ in errors if len(site) == 1]
    costs = dict(errors) | {(-1, qubit): 0 for qubit in qubits if not is_ring}
    is_pair = np.array([len(site) == 2 for site in costs])
    touches = {qubit: np.array([qubit in site for site in costs]) for qubit in [-1, *qubits]}
    ends = 0 if is_ring else 2
    constraints: list[Any] = [(~is_pair, width, width), (touches[-1], ends, ends)]
    # A qubit that is used has two pairs, and any other has none.
    constraints += [(touches[qubit] * np.where(is_pair, 1, -2), 0, 0) for qubit in qubits]
    options = {"integrality": 1, "bounds": (0, 1), "constraints": constraints}
    for _ in range(_ROUNDS):
        check_time()
        if (used := milp([*costs.values()], options=dict(_LIMITS), **options).x) is None:
            break
        pairs = np.array([*itertools.compress(costs, is_pair * used.round())])
        graph = np.zeros((max(qubits) + 2,) * 2)
        graph[*pairs.T] = 1
        loops = [
            csgraph.depth_first_order(graph, start % len(graph), False, False).tolist()
            for start in np.unique(pairs)
        ]
        if len(loops[0]) == len(pairs):
            line: list[int] = loops[0][-width:]
            return line
        # The qubits fell into several loops. Forbid the real ones, and try again.
        for loop in {tuple(sorted(each)) for each in loops if len(graph) - 1 not in each}:
            constraints.append((sum(touches[qubit] for qubit in loop) == 2, 0, len(loop) - 1))
    return None
