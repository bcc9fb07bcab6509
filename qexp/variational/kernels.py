"""Whole circuits in compiled code: values, adjoint gradients, and the form for rollouts.

`shape` is an ansatz as integers: five counts, and then the tables that `_tables` gives.
`work` begins with the gates, the inputs follow them, and the states come last.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined, kernel, vector_kernel
from qexp.core.lanes import ACT, CONSTANT_ROWS, LANES, f32
from qexp.core.simd import WIDTH, load, spread, store, total
from qexp.variational import states
from qexp.variational.ansatz import Ansatz
from qexp.variational.states import AMPLITUDE, GATE

QUBITS, LAYERS, UPLOADS, INPUTS, OBSERVABLES, _TABLES = range(6)


def shape_of(ansatz: Ansatz) -> Array:
    counts = ansatz.qubits, ansatz.layers, ansatz.uploads, ansatz.inputs, len(ansatz.measured)
    tables = ansatz.term_inputs, ansatz.term_qubits, *ansatz.shuffle, ansatz.eigenvalues
    return np.concatenate([counts, *map(np.ravel, tables)]).astype(np.int64)


@inlined
def _tables(shape: Array) -> Any:
    """Each term's input and qubits, the entangler's shuffle, and the observables' eigenvalues."""
    size, terms = 1 << shape[QUBITS], max(shape[INPUTS], shape[QUBITS])
    source = _TABLES + terms * (1 + shape[UPLOADS])
    sign, values = source + size, source + 2 * size
    shuffle, end = (shape[source:sign], shape[sign:values]), values + size * shape[OBSERVABLES]
    return shape[_TABLES : _TABLES + terms], shape[_TABLES + terms :], shuffle, shape[values:end]


@inlined
def _places(shape: Array) -> Any:
    """Where the inputs and the first state begin, and the length of a state."""
    inputs = (shape[LAYERS] + 1) * shape[QUBITS] * GATE
    return inputs, inputs + shape[INPUTS] * WIDTH, AMPLITUDE << shape[QUBITS]


@kernel
def floats_needed(shape: Array, kept_states: int) -> int:
    _, first, length = _places(shape)
    return int(first + kept_states * length + shape[OBSERVABLES] * WIDTH)


@kernel
def _workspace(shape: Array, kept_states: int) -> Array:
    memory = np.empty(floats_needed(shape, kept_states) + WIDTH, f32)
    return memory[-(np.int64(memory.ctypes.data) // 4) % WIDTH :]


@inlined
def _then(gate: Any, axis: int, sin: Any, cos: Any) -> Any:
    """The gate, and after it a rotation about X, Y or Z."""
    w, x, y, z = gate
    if axis == 0:
        return cos * w - sin * x, cos * x + sin * w, cos * y - sin * z, cos * z + sin * y
    if axis == 1:
        return cos * w - sin * y, cos * x + sin * z, cos * y + sin * w, cos * z - sin * x
    return cos * w - sin * z, cos * x - sin * y, cos * y + sin * x, cos * z + sin * w


@kernel
def fused(angles: Array, axes: Array) -> Array:
    """The trained rotations of each layer and qubit, as (w, x, y, z)."""
    gates = np.empty(4 * len(angles) // len(axes), f32)
    for number in range(len(gates) // 4):
        gate = 1.0, 0.0, 0.0, 0.0
        for place, axis in enumerate(axes):
            half = np.float64(angles[number * len(axes) + place]) / 2
            gate = _then(gate, axis, np.sin(half), np.cos(half))
        for part in range(4):
            gates[4 * number + part] = gate[part]
    return gates


@inlined
def _set_gates(work: Array, shape: Array, trained: Array, scales: Array) -> None:
    """Fuse each upload with the trained rotations after it."""
    qubits, inputs = shape[QUBITS], _places(shape)[0]
    term_inputs, term_qubits, _, _ = _tables(shape)
    for number in range((shape[LAYERS] + 1) * qubits):
        store(work, number * GATE, spread(0))
    for upload in range(shape[UPLOADS]):
        for term in range(len(term_inputs)):
            index = np.uint64(upload * len(term_inputs) + term)
            place = ((upload + 1) * qubits + term_qubits[index]) * GATE
            value = load(work, inputs + term_inputs[term] * WIDTH)
            store(work, place, load(work, place) + value * scales[index])
    for number in range((shape[LAYERS] + 1) * qubits):
        sin, cos = states.half_turn(load(work, number * GATE))
        w, x, y, z = _quaternion(trained, number)
        turned = cos * w - sin * x, sin * w + cos * x, cos * y + sin * z, cos * z - sin * y
        states.set_gate(work, number * GATE, *turned)


@inlined
def _quaternion(trained: Array, number: int) -> Any:
    own = trained[4 * number :]
    return own[0], own[1], own[2], own[3]


@inlined
def _run(work: Array, shape: Array, kept_states: int) -> int:
    """Each layer takes the next of the states, in a circle. Gives where the final chances lie."""
    (_, first, length), qubits, shuffle = _places(shape), shape[QUBITS], _tables(shape)[2]
    old, new, end = first, first + length, first + kept_states * length
    states.open_state(work, old, qubits, 0)
    for layer in range(1, shape[LAYERS] + 1):
        states.advance(work, old, new, qubits, layer * qubits * GATE, shuffle)
        old, new = new, new + length if new + length < end else first
    states.to_chances(work, old, new, 1 << qubits)
    return int(new)


@inlined
def _expectation(work: Array, shape: Array, chances: int, observable: int) -> Any:
    size = 1 << shape[QUBITS]
    return states.expectation(work, chances, size, _tables(shape)[3], observable * size)


@inlined
def _to_lanes(work: Array, place: int, rows: Array, first: int) -> None:
    """Lanes past the last row get zeros."""
    for column in range(rows.shape[1]):
        store(work, place + column * WIDTH, spread(0))
    for lane in range(min(WIDTH, len(rows) - first)):
        row = rows[first + lane]
        for column in range(len(row)):
            work[np.uint64(place + column * WIDTH + lane)] = row[column]


@inlined
def _read_out(work: Array, shape: Array, chances: int, values: Array, first: int) -> None:
    for observable in range(shape[OBSERVABLES]):
        store(values[observable], first, _expectation(work, shape, chances, observable))


@kernel
def evaluate(
    shape: Array, trained: Array, scales: Array, inputs: Array, values: Array, share: Any
) -> None:
    """Fills `values` [observable, row], whose rows are padded, for a `share` (first, end)."""
    work = _workspace(shape, 2)
    for first in range(share[0], share[1], WIDTH):
        _to_lanes(work, _places(shape)[0], inputs, first)
        _set_gates(work, shape, trained, scales)
        _read_out(work, shape, _run(work, shape, 2), values, first)


@kernel
def evaluate_each(shape: Array, axes: Array, angles: Array, values: Array, share: Any) -> None:
    """The same for a row of all angles per circuit, as a device is given them."""
    work, lanes = _workspace(shape, 2), np.empty(angles.shape[1] * WIDTH, f32)
    qubits, gates = shape[QUBITS], (shape[LAYERS] + 1) * shape[QUBITS]
    for first in range(share[0], share[1], WIDTH):
        _to_lanes(lanes, 0, angles, first)
        for number in range(gates):
            gate = spread(1), spread(0), spread(0), spread(0)
            if qubits <= number < (shape[UPLOADS] + 1) * qubits:
                upload = load(lanes, (gates * len(axes) + number - qubits) * WIDTH)
                gate = _then(gate, 0, *states.half_turn(upload))
            for place, axis in enumerate(axes):
                angle = load(lanes, (number * len(axes) + place) * WIDTH)
                gate = _then(gate, axis, *states.half_turn(angle))
            states.set_gate(work, number * GATE, *gate)
        _read_out(work, shape, _run(work, shape, 2), values, first)


@inlined
def _walk_back(work: Array, shape: Array, trained: Array, slopes: int, sums: Any) -> None:
    """The adjoint method, over the states that the forward pass has kept."""
    (inputs, first, length), qubits, (torques, scale_sums) = _places(shape), shape[QUBITS], sums
    term_inputs, term_qubits, shuffle, eigenvalues = _tables(shape)
    last = first + shape[LAYERS] * length
    adjoint, spare = last + length, last + 2 * length
    states.weigh(work, last, adjoint, 1 << qubits, eigenvalues, slopes)
    for layer in range(shape[LAYERS], -1, -1):
        for qubit in range(qubits):
            number = layer * qubits + qubit
            turns = states.torque(work, first + layer * length, adjoint, 1 << qubits, qubit)
            for axis in range(3):
                place = (3 * number + axis) * WIDTH
                store(torques, place, load(torques, place) + turns[axis])
            # The upload turned about X, an axis that the trained rotations have since moved.
            w, x, y, z = _quaternion(trained, number)
            along = turns[0] * (1 - 2 * (y * y + z * z)) + turns[1] * (2 * (x * y + w * z))
            store(work, spare + qubit * WIDTH, along + turns[2] * (2 * (x * z - w * y)))
        for term in range(len(term_inputs) if 0 < layer <= shape[UPLOADS] else 0):
            index = np.uint64((layer - 1) * len(term_inputs) + term)
            value = load(work, inputs + term_inputs[term] * WIDTH)
            scale_sums[index] += total(value * load(work, spare + term_qubits[index] * WIDTH))
        if layer:
            states.retreat(work, adjoint, spare, qubits, layer * qubits * GATE, shuffle)
            adjoint, spare = spare, adjoint


@kernel
def differentiate(
    shape: Array, trained: Array, scales: Array, rows: Any, sums: Any, chunk: int, share: Any
) -> None:
    """`rows` is (inputs, slopes). Each `chunk` of rows adds to its own row of both `sums`."""
    (inputs, slopes), kept = rows, shape[LAYERS] + 3
    work, place = _workspace(shape, kept), _places(shape)[1] + kept * _places(shape)[2]
    for first in range(share[0], share[1], WIDTH):
        _to_lanes(work, _places(shape)[0], inputs, first)
        _to_lanes(work, place, slopes, first)
        _set_gates(work, shape, trained, scales)
        _run(work, shape, kept)
        _walk_back(work, shape, trained, place, (sums[0][first // chunk], sums[1][first // chunk]))


@kernel
def angle_slopes(angles: Array, axes: Array, torques: Array) -> Array:
    """[angle, column] from [gate, axis, column], by turning each torque back through its gate."""
    slopes = np.empty((len(angles), torques.shape[2]), f32)
    for index in range(len(angles) - 1, -1, -1):
        own, axis = torques[index // len(axes)], axes[index % len(axes)]
        sin, cos = np.sin(angles[index]), np.cos(angles[index])
        after, before = (axis + 1) % 3, (axis + 2) % 3
        for column in range(own.shape[1]):
            slopes[index, column], u, v = own[axis, column], own[after, column], own[before, column]
            own[after, column], own[before, column] = cos * u + sin * v, cos * v - sin * u
    return slopes


def _act(block: Array, lanes: int, first: int, scratch: int, shape: Array, reals: Array) -> None:
    """`shape` ends with the rows of work and the number of outputs.

    `reals` has the fused gates, the scales, each input's middle and gain, and the output weights.
    """
    inputs, observables, outputs = shape[INPUTS], shape[OBSERVABLES], shape[-1]
    work, output_row = (
        block[(scratch + CONSTANT_ROWS) * LANES :],
        scratch + CONSTANT_ROWS + shape[-2],
    )
    scales = reals[4 * (shape[LAYERS] + 1) * shape[QUBITS] :]
    scaling = scales[shape[UPLOADS] * max(inputs, shape[QUBITS]) :]
    weights = scaling[2 * inputs :]
    for lane in range(0, lanes, WIDTH):
        for index in range(inputs):
            shifted = load(block, (first + index) * LANES + lane) - scaling[index]
            store(work, _places(shape)[0] + index * WIDTH, shifted * scaling[inputs + index])
        _set_gates(work, shape, reals, scales)
        chances, place = _run(work, shape, 2), output_row * LANES + lane
        for output in range(outputs):
            store(block, place + output * LANES, spread(weights[observables * outputs + output]))
        for observable in range(observables):
            value = _expectation(work, shape, chances, observable)
            for output in range(outputs):
                own = place + output * LANES
                store(block, own, load(block, own) + value * weights[observable * outputs + output])


@functools.cache
def compiled_act() -> Callable[..., None]:
    return vector_kernel(_act, ACT)
