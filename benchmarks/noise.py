"""Noisy circuits a second on `density`, in Aer's density matrix, in PennyLane and in jaqsi.

All are given the same transpiled circuit and the same errors, and their answers are compared.
"""

import argparse
import importlib.util
import time
import timeit
from pathlib import Path

import numpy as np
from qiskit_aer.noise import NoiseModel, depolarizing_error

from benchmarks.circuits import problem, shipped
from benchmarks.rollouts import best_time
from qexp.backends.base import Backend
from qexp.backends.transpiled.forms import Form, Logical
from qexp.circuits.simulator import Simulator
from qexp.circuits.tape import Formulas
from qexp.circuits.to_qiskit import to_qiskit
from qexp.config.composer import Composer
from qexp.core.component import build
from qexp.core.cost import Cost

RATE = 0.01
#: The seconds after which a comparison is not repeated.
PATIENCE = 10
NOISES = {
    "depolarising": {4: None, 6: None, 8: None},
    "device": {4: "fake_manila", 6: "fake_guadalupe", 8: "fake_guadalupe"},
}
#: For each width, the rows of qexp, of Aer, and of the peers under JAX.
ROWS = {4: (4096, 256, 256), 6: (512, 32, 32), 8: (32, 2, 2)}


def depolarising() -> NoiseModel:
    """On each qubit of each CZ, and in the circuit's own gates, which is the peers' best case."""
    model, error = NoiseModel(["rx", "ry", "rz", "cz"]), depolarizing_error(RATE, 1)
    model.add_all_qubit_quantum_error(error.tensor(error), "cz")
    return model


def estimator_for(circuit, device):
    keys = {"device": device} if device else {"noise_model": "benchmarks.noise:depolarising"}
    node = Composer().option("backend", ["backend=density"]) | keys | {"shots": None}
    backend = build(Backend, node, "backend")
    backend.setup(np.random.default_rng(0), Cost(), Path())
    return backend.estimator(Simulator(circuit))


def compare(label, ours, own_rows, name, theirs, rows) -> None:
    # In turns, since a shared machine has slow spells.
    turns, began = [], time.perf_counter()
    while len(turns) < 3 and time.perf_counter() < began + PATIENCE:
        turns.append([best_time(ours, 3)[0], timeit.timeit(theirs, number=1)])
    own, seconds = np.min(turns, axis=0)
    fast, slow = own_rows / own, rows / seconds
    print(
        f"{label}: qexp {fast:,.0f}/s, {name} {slow:,.1f}/s, {fast / slow:,.0f} times", flush=True
    )


def measure(noise: str, qubits: int, peers: list[str]) -> None:
    own_rows, aer_rows, jax_rows = ROWS[qubits]
    circuit, (weights, inputs, slopes) = problem(shipped, qubits, own_rows)
    estimator, label = estimator_for(circuit, NOISES[noise][qubits]), f"{noise}, {qubits} qubits"
    backend, (opened, formulas) = estimator.backend, estimator.circuit.opened()
    run = backend.transpiled(Logical.of(to_qiskit(opened), [*range(qubits)]), Form.PLAIN)
    angles = Formulas(formulas, len(weights), qubits).values(weights, inputs[:aer_rows])
    angles = angles[:, [int(each.name.split("_")[1]) for each in run.parameters]]
    signs = estimator.settings[0].eigenvalues(circuit.observables)

    def values():
        return estimator.expectations([weights], [inputs])[0]

    def by_aer():
        return backend.noise.probabilities(run, angles) @ signs

    np.testing.assert_allclose(values()[:aer_rows], by_aer(), atol=1e-5)
    compare(label, values, own_rows, "Aer", by_aer, aer_rows)

    def gradient(rows=own_rows):
        given = inputs[:rows], False
        return estimator.backpropagate(weights, *given)[1](slopes[:rows]).weights

    label += ", with gradients"
    if not peers:
        print(f"{label}: qexp {own_rows / best_time(gradient, 1)[0]:,.0f}/s", flush=True)
    for peer in peers:
        from benchmarks import noise_peers

        found = noise_peers.operations(run, formulas, backend.noise, RATE * (noise != "device"))
        compiled = getattr(noise_peers, f"{peer}_gradient")(*found)

        def theirs(compiled=compiled):
            return np.asarray(compiled(weights, inputs[:jax_rows], slopes[:jax_rows]))

        np.testing.assert_allclose(gradient(jax_rows), theirs(), atol=5e-3, rtol=1e-3)
        compare(label, gradient, own_rows, peer, theirs, jax_rows)


def main() -> None:
    # jaqsi needs Python 3.12.
    installed = [each for each in ("pennylane", "jaqsi") if importlib.util.find_spec(each)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noises", nargs="+", choices=NOISES, default=NOISES)
    parser.add_argument("--qubits", nargs="+", type=int, choices=ROWS, default=ROWS)
    parser.add_argument("--peers", nargs="*", choices=installed, default=installed)
    arguments = parser.parse_args()
    for noise in arguments.noises:
        for qubits in arguments.qubits:
            # Past these widths, JAX takes many minutes to compile the circuit.
            affordable = qubits <= (4 if noise == "device" else 6)
            measure(noise, qubits, arguments.peers * affordable)


if __name__ == "__main__":
    main()
