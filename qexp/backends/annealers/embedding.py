"""Placing Ising models on an annealer's qubits, and within its ranges."""

from typing import Any

import numpy as np

from qexp.core.errors import InputError
from qexp.quantum.ising import Ising

#: The most spins of one job, and the qubits allowed for each. They keep the embedding quick.
SPINS_PER_JOB, QUBITS_PER_SPIN = 400, 4
#: With more edges than this for each spin, a search is slower than placing a whole clique.
DENSE = 8

#: The qubits of each spin.
Chains = list[list[int]]


def _is_dense(model: Ising) -> bool:
    return bool(len(model.edges) > DENSE * model.fields.shape[1])


def machines_per_job(model: Ising, qubits: int) -> int:
    """Return how many machines of this model's shape are placed side by side on so many qubits."""
    room = min(SPINS_PER_JOB, qubits // QUBITS_PER_SPIN)
    return 1 if _is_dense(model) else int(max(1, room // model.fields.shape[1]))


def chains_for(model: Ising, machines: int, sampler: Any) -> Chains:
    """Find the qubits of each spin of a full job. A smaller job uses the first machines' chains."""
    from minorminer import busclique, find_embedding

    fields = np.ones((machines, model.fields.shape[1]))
    if _is_dense(model):
        graph = sampler.to_networkx_graph()
        chains = busclique.find_clique_embedding(range(fields.size), graph, seed=0, use_cache=False)
    else:
        bqm = Ising(fields, model.edges, model.couplings).to_bqm()
        source = [*bqm.quadratic, *((spin, spin) for spin in bqm.variables)]
        chains = find_embedding(source, sampler.edgelist, random_seed=0)
    if not chains:
        raise InputError("This machine does not fit the solver. Make policy.hidden smaller.")
    return [list(map(int, chains[spin])) for spin in range(fields.size)]


def fitting_scale(bqm: Any, properties: dict[str, Any], groups: list[Any]) -> float:
    """Return the largest factor that keeps an embedded model inside the device's ranges.

    Each of the `groups` is a list of couplers whose sum has a limit.
    """
    couplings = {frozenset(pair): value for pair, value in bqm.quadratic.items()}
    limited = {
        "h_range": bqm.linear.values(),
        "j_range": couplings.values(),
        "per_qubit_coupling_range": [sum(bqm.adj[qubit].values()) for qubit in bqm.variables],
        "per_group_coupling_range": [
            sum(couplings.get(frozenset(pair), 0) for pair in group) for group in groups
        ],
    }
    strain = 1e-12
    for name in limited.keys() & properties.keys():
        for end in properties[name]:
            strain = max([strain, *(value / end for value in limited[name])])
    # Just short of the edge, so that rounding cannot cross it.
    return (1 - 1e-9) / strain
