"""What every Boltzmann machine shares: its hidden layers, its limits and its form for Ocean."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.quantum.ising import Ising

MAX_SPINS = 1024
MAX_WEIGHTS = 10**7


def lay_out(hidden: list[int], wiring: str, replicas: int, inputs: int) -> tuple[Array, ...]:
    """The edges between the layers, and which hidden units the state and the action reach."""
    if sum(hidden) * replicas > MAX_SPINS or sum(hidden) * inputs > MAX_WEIGHTS:
        raise InputError(
            f"A machine is limited to {MAX_SPINS} spins, replicas included, and 10 million "
            "weights. Make policy.hidden smaller."
        )
    layer, everywhere = np.repeat(np.arange(len(hidden)), hidden), wiring == "all"
    edges = np.argwhere(layer[:, None] + 1 == layer)
    return edges, (layer == 0) | everywhere, (layer == layer[-1]) | everywhere


def whole_machine(model: Ising, names: Sequence[str], biases: Array) -> Any:
    """A dimod model with a spin for each visible unit, which is on at +1 and off at -1.

    The first row of the fields and of the biases always counts. Each other one counts while its
    unit is on.
    """
    bqm = model.take(slice(1)).to_bqm()
    bqm.relabel_variables({spin: f"hidden_{spin}" for spin in bqm.variables})
    bqm.offset -= biases[0]
    for name, bias, weights in zip(names, biases[1:], model.fields[1:], strict=True):
        bqm.add_linear(name, -bias / 2)
        bqm.offset -= bias / 2
        for spin in np.flatnonzero(weights):
            bqm.add_quadratic(name, f"hidden_{spin}", -weights[spin] / 2)
            bqm.add_linear(f"hidden_{spin}", -weights[spin] / 2)
    return bqm
