"""Circuits a second in qexp, PennyLane and Qulacs, and the wait for a new circuit.

All are given the same circuit, weights and inputs, and their answers are compared.
"""

import dataclasses
import time

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, real_amplitudes, zz_feature_map

from benchmarks.rollouts import best_time
from qexp.circuits.circuit import Circuit
from qexp.circuits.from_qiskit import from_qiskit
from qexp.circuits.observables import observables_for
from qexp.circuits.reuploading import reuploading_circuit
from qexp.circuits.simulator import Simulator

LAYERS, BATCH, WIDE_BATCH = 5, 2048, 32
# lightning.qubit and Qulacs take one row at a time, so a few tell their rate.
PEER_ROWS, TURNS = 4, 3


def shipped(qubits: int) -> Circuit:
    return reuploading_circuit(qubits, qubits, LAYERS, ("rx", "ry", "rz"), "cz_ring", LAYERS)


def su2(qubits: int) -> Circuit:
    circuit = QuantumCircuit(qubits)
    for qubit, x in enumerate(ParameterVector("x", qubits)):
        circuit.rx(x, qubit)
    return from_qiskit(circuit.compose(efficient_su2(qubits)))


def feature_map(qubits: int) -> Circuit:
    return from_qiskit(zz_feature_map(qubits).compose(real_amplitudes(qubits)))


def controlled(qubits: int, layers: int = 3) -> Circuit:
    x, circuit = ParameterVector("x", qubits), QuantumCircuit(qubits)
    weights = iter(ParameterVector("w", layers * (3 * qubits + 1)))
    for layer in range(layers):
        shared = next(weights)
        for qubit in range(qubits):
            circuit.ry(next(weights) * x[qubit] + next(weights), qubit)
        for qubit in range(qubits):
            circuit.rzz(shared, qubit, (qubit + 1) % qubits)
        for qubit in range(qubits):
            (circuit.crx, circuit.cry)[layer % 2](next(weights), qubit, (qubit + 1) % qubits)
    return from_qiskit(circuit)


CIRCUITS = {
    "shipped": shipped,
    "efficient_su2": su2,
    "zz_feature_map, real_amplitudes": feature_map,
    "RZZ, controlled rotations": controlled,
}


def problem(build, qubits: int, rows: int):
    """The circuit, and its weights, inputs and the slopes of a loss in its values."""
    circuit = dataclasses.replace(build(qubits), observables=observables_for("z", qubits))
    rng, sizes = np.random.default_rng(0), (len(circuit.weights), (rows, qubits), (rows, qubits))
    return circuit, [rng.uniform(-1, 1, size).astype(np.float32) for size in sizes]


def our_gradient(simulator: Simulator, weights, inputs, slopes):
    return simulator.backpropagate(weights, inputs)[1](slopes).weights


def compare(label: str, simulator: Simulator, given, name: str, theirs, rows: int) -> None:
    """`theirs` is a function like `our_gradient`, and is given the first `rows`."""
    weights, inputs, slopes = given
    some = weights, inputs[:rows], slopes[:rows]
    jobs = lambda: our_gradient(simulator, *given), lambda: np.asarray(theirs(*some))
    # In turns, since a shared machine has slow spells.
    turns = [
        [best_time(job, n)[0] for job, n in zip(jobs, (20, 1), strict=True)]
        for _ in range(TURNS * (1 + rows // 100))
    ]
    (own, seconds), expected = np.min(turns, axis=0), jobs[1]()
    fast = len(inputs) / own
    np.testing.assert_allclose(our_gradient(simulator, *some), expected, atol=5e-3, rtol=1e-3)
    rates = f"qexp {fast:,.0f}/s, {name} {rows / seconds:,.0f}/s"
    print(f"{label}: {rates}, {fast * seconds / rows:.0f} times", flush=True)


def beside_jax(name: str, qubits: int) -> None:
    import jax

    from benchmarks.circuit_peers import in_pennylane

    circuit, given = problem(CIRCUITS[name], qubits, BATCH)
    batched = jax.vmap(in_pennylane(circuit, "default.qubit", interface="jax"), (None, 0))
    theirs = jax.jit(
        jax.grad(lambda weights, rows, slopes: (batched(weights, rows) * slopes).sum())
    )
    label = f"{name}, {qubits} qubits"
    compare(label, Simulator(circuit), given, "PennyLane with JAX", theirs, BATCH)


def wide(name: str, qubits: int) -> None:
    from benchmarks.circuit_peers import lightning_gradient, qulacs_gradient

    circuit, given = problem(CIRCUITS[name], qubits, WIDE_BATCH)
    simulator = Simulator(circuit)
    for peer, gradient in ("lightning.qubit", lightning_gradient), ("Qulacs", qulacs_gradient):
        compare(f"{name}, {qubits} qubits", simulator, given, peer, gradient(circuit), PEER_ROWS)


def wait(name: str, qubits: int) -> float:
    """From Qiskit's builder to the first gradient."""
    started = time.perf_counter()
    circuit, given = problem(CIRCUITS[name], qubits, 16)
    our_gradient(Simulator(circuit), *given)
    return time.perf_counter() - started


if __name__ == "__main__":
    print(f"The first circuit, with loading the kernels: {wait('efficient_su2', 4):.2f} s")
    print(f"Any other, at most: {max(wait(name, 12) for name in CIRCUITS):.2f} s")
    print("With gradients:")
    for each in CIRCUITS:
        # At 8 qubits JAX takes minutes to compile each circuit.
        for width in 4, 6:
            beside_jax(each, width)
        for width in 12, 14:
            wide(each, width)
