"""Variational circuits a second in qexp and in PennyLane, and a PPO run's env steps a second.

Both are given the same circuit, angles and inputs, and their answers are compared.
"""

import time

import jax
import numpy as np
import pennylane as qml

from benchmarks.rollouts import best_time
from qexp.variational.ansatz import Ansatz
from qexp.variational.simulator import Simulator
from tests.paper import parts_for

LAYERS, BATCH = 5, 2048
GATES = {"rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "cz": qml.CZ}


def node(ansatz: Ansatz, device: str, **options):
    """For as many inputs as qubits."""

    @qml.qnode(qml.device(device, wires=ansatz.qubits), **options)
    def circuit(angles, scales, inputs):
        for name, qubits, place in ansatz.gates():
            if place is None:
                GATES[name](wires=qubits)
            elif (upload := place - ansatz.angle_count) < 0:
                GATES[name](angles[place], wires=qubits)
            else:
                qml.RX(scales[upload] * inputs[qubits[0]], wires=qubits)
        return [qml.expval(qml.Z(qubit)) for qubit in range(ansatz.qubits)]

    return lambda *arguments: qml.math.stack(circuit(*arguments))


def beside_jax(qubits: int) -> None:
    ansatz = Ansatz(qubits, LAYERS, ("rx", "ry", "rz"), "cz_ring", "z", LAYERS, qubits)
    rng, ours = np.random.default_rng(0), Simulator(ansatz)
    sizes = ansatz.angle_count, LAYERS * qubits, (BATCH, qubits), (BATCH, qubits)
    *given, slopes = (rng.normal(size=size).astype(np.float32) for size in sizes)
    batched = jax.vmap(node(ansatz, "default.qubit", interface="jax"), (None, None, 0))
    theirs = jax.jit(batched)
    gradient = jax.jit(jax.grad(lambda *each: (batched(*each) * slopes).sum(), (0, 1)))
    jobs = {
        "forward": (lambda: ours.expectations(*given), lambda: theirs(*given)),
        # A learner needs the values before it knows the slopes, so qexp is charged for both.
        "with gradient": (
            lambda: (ours.expectations(*given), ours.gradient(*given, slopes))[1],
            lambda: gradient(*given),
        ),
    }
    for name, (own, other) in jobs.items():
        fast, mine = best_time(own, 50)
        slow, expected = best_time(lambda other=other: jax.block_until_ready(other()))
        for got, wanted in zip(jax.tree.leaves(mine), jax.tree.leaves(expected), strict=True):
            np.testing.assert_allclose(got, wanted, atol=2e-3)
        rates = f"qexp {BATCH / fast:,.0f}/s, PennyLane with JAX {BATCH / slow:,.0f}/s"
        print(f"{qubits} qubits, {name}: {rates}, {slow / fast:.0f} times", flush=True)


class Lightning:
    """Stands in for qexp's simulator."""

    def __init__(self, ansatz: Ansatz) -> None:
        self._node = node(ansatz, "lightning.qubit", diff_method="adjoint", device_vjp=True)

    def expectations(self, angles, scales, inputs):
        return np.array([self._node(angles, scales, row) for row in inputs], np.float32)

    def gradient(self, angles, scales, inputs, slopes):
        def loss(angles, scales):
            pairs = zip(inputs, slopes, strict=True)
            return sum((self._node(angles, scales, row) * slope).sum() for row, slope in pairs)

        trained = (qml.numpy.array(each, float, requires_grad=True) for each in (angles, scales))
        return qml.grad(loss)(*trained)


def ppo_rate(on_lightning: bool) -> float:
    """Lightning gets one short iteration. Each of its steps takes as many circuits as ours."""
    parts = parts_for("policy=vqc", *["optimizer.steps=1"] * on_lightning)
    if on_lightning:
        parts.policy._simulator = Lightning(parts.policy.ansatz)
    optimizer = parts.optimizer
    optimizer.start()
    optimizer.stage_changed(optimizer.iterations)
    if not on_lightning:
        optimizer.step()  # compiles
    began, before = time.perf_counter(), parts.cost.env_steps
    for _ in range(1 if on_lightning else optimizer.iterations):
        optimizer.step()
    return (parts.cost.env_steps - before) / (time.perf_counter() - began)


if __name__ == "__main__":
    ours, theirs = ppo_rate(False), ppo_rate(True)
    print(
        f"PPO: qexp {ours:,.0f} steps/s, lightning.qubit {theirs:.1f}, {ours / theirs:,.0f} times"
    )
    for width in (4, 6, 8):
        beside_jax(width)
