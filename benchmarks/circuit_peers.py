"""A qexp circuit in PennyLane and in Qulacs, each with that library's own gates."""

import functools
import importlib
import operator

import jax
import numpy as np
import pennylane as qml
import qulacs

from qexp.circuits.circuit import Circuit
from qexp.circuits.expressions import INPUT, WEIGHT
from qexp.circuits.from_qiskit import ROTATIONS, lowered
from qexp.circuits.tape import Formulas

# PennyLane still calls this, and the JAX that jaqsi needs has moved it.
if not hasattr(jax.core, "is_concrete"):
    jax.core.is_concrete = importlib.import_module("jax._src.core").is_concrete

GATES = {
    "h": qml.Hadamard,
    "p": qml.PhaseShift,
    "rx": qml.RX,
    "ry": qml.RY,
    "rz": qml.RZ,
    "cx": qml.CNOT,
    "cz": qml.CZ,
    "crx": qml.CRX,
    "cry": qml.CRY,
    "rzz": qml.IsingZZ,
}


def value_of(expression, weights, inputs):
    if isinstance(expression, float):
        return expression
    head, *operands = expression
    if head in (WEIGHT, INPUT):
        return (weights if head == WEIGHT else inputs)[operands[0]]
    join = {"+": operator.add, "*": operator.mul}[head]
    return functools.reduce(join, (value_of(each, weights, inputs) for each in operands))


def in_pennylane(circuit: Circuit, device: str, **options):
    """A function of the weights and one row of inputs, which gives each qubit's Z."""

    @qml.qnode(qml.device(device, wires=circuit.qubits), **options)
    def node(weights, inputs):
        for name, qubits, angles, *_ in circuit.gates:
            GATES[name](*(value_of(each, weights, inputs) for each in angles), wires=qubits)
        return [qml.expval(qml.Z(qubit)) for qubit in range(circuit.qubits)]

    return lambda weights, inputs: qml.math.stack(node(weights, inputs))


def lightning_gradient(circuit: Circuit):
    """Of the sum of slopes times values, by one adjoint pass for each row."""
    node = in_pennylane(circuit, "lightning.qubit", diff_method="adjoint", device_vjp=True)

    def gradient(weights, inputs, slopes):
        def loss(weights):
            pairs = zip(inputs, slopes, strict=True)
            return sum((node(weights, row) * slope).sum() for row, slope in pairs)

        return qml.grad(loss)(qml.numpy.array(weights, float, requires_grad=True))

    return gradient


def qulacs_gradient(circuit: Circuit):
    """Qulacs has no expressions, so qexp works out its angles and the chain rule."""
    opened, angles = lowered(circuit).opened()
    formulas = Formulas(angles, len(circuit.weights), circuit.inputs)
    theirs, order = qulacs.ParametricQuantumCircuit(circuit.qubits), []
    for name, qubits, own, *_ in opened.gates:
        if name not in ROTATIONS:
            {"cx": theirs.add_CNOT_gate, "cz": theirs.add_CZ_gate}[name](*qubits)
        elif isinstance(own[0], float):
            getattr(theirs, f"add_{name.upper()}_gate")(*qubits, -own[0])
        else:
            getattr(theirs, f"add_parametric_{name.upper()}_gate")(*qubits, 0.0)
            order.append(own[0][1])

    def gradient(weights, inputs, slopes):
        by_angle = np.empty((len(inputs), len(order)))
        for row, values in enumerate(formulas.values(weights, inputs)):
            # Its rotations turn the other way.
            for number, angle in enumerate(-values[order]):
                theirs.set_parameter(number, angle)
            observable = qulacs.Observable(circuit.qubits)
            for qubit, slope in enumerate(slopes[row]):
                observable.add_operator(float(slope), f"Z {qubit}")
            by_angle[row, order] = np.negative(theirs.backprop(observable))
        return formulas.gradient(weights, inputs, by_angle)[0]

    return gradient
