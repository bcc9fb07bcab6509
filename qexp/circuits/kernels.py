"""Whole circuits in compiled code: values, adjoint gradients, and the form for rollouts.

Rows are run in blocks of sixteen. `finals` [block, float] holds the cones' final states between
the values and the gradient. If it has no rows, the gradient runs the circuit again.
"""

import numpy as np

from qexp.circuits.plan import (
    ADJOINT,
    AMPLITUDE,
    CONE,
    CONE_QUBITS,
    CONES,
    END,
    FLOATS,
    GRADIENTS,
    INPUTS,
    LINK,
    LINK_REALS,
    LINKS,
    MINUS,
    OBSERVABLE,
    OBSERVABLES,
    PLUS,
    REGISTERS,
    STATE,
    TERM,
    TERMS,
    VALUES,
    count,
    entry,
)
from qexp.circuits.readout import read_out, set_adjoint
from qexp.circuits.rotations import pull_back_nodes, set_rotations
from qexp.circuits.states import run_gates, walk_back
from qexp.core.arrays import Array
from qexp.core.compiled import inlined, kernel
from qexp.core.lanes import CONSTANT_ROWS, LANES, f32
from qexp.core.simd import WIDTH, add_to, load, spread, store


@inlined
def set_constants(work: Array, plan: Array) -> None:
    """Fill the vectors of +1 and -1, and the lane register of ones."""
    store(work, PLUS, spread(1))
    store(work, MINUS, spread(-1))
    store(work, plan[REGISTERS], spread(1))


@kernel
def aligned(floats: int) -> Array:
    """Allocate unset floats that begin on a cache line, so that no vector straddles two."""
    memory = np.empty(floats + WIDTH, f32)
    first = -(np.int64(memory.ctypes.data) // 4) % WIDTH
    return memory[first : first + floats]


@inlined
def to_lanes(work: Array, place: int, rows: Array, first: int) -> None:
    """Copy sixteen rows into the workspace, with one vector for each column.

    Lanes past the last row repeat it, since zeros may be no valid input.
    """
    for lane in range(WIDTH):
        row = rows[min(first + lane, len(rows) - 1)]
        for column in range(len(row)):
            work[np.uint64(place + column * WIDTH + lane)] = row[column]


@inlined
def gradients_to_lanes(work: Array, place: int, gradients: Array, first: int) -> None:
    """Do as `to_lanes`, but with zeros past the last row, so that spare lanes add nothing."""
    to_lanes(work, place, gradients, first)
    for lane in range(len(gradients) - first, WIDTH):
        for column in range(gradients.shape[1]):
            work[place + column * WIDTH + lane] = 0


@inlined
def store_input_gradients(work: Array, plan: Array, in_inputs: Array, first: int) -> None:
    """Copy a block's gradients in the inputs to `in_inputs` [input, row], from row `first` on."""
    for index in range(len(in_inputs)):
        store(in_inputs[index], first, load(work, plan[GRADIENTS] + (1 + index) * WIDTH))


@inlined
def _copy(source: Array, start: int, target: Array, place: int, floats: int) -> None:
    for offset in range(0, floats, WIDTH):
        store(target, place + offset, load(source, start + offset))


@kernel
def evaluate(
    plan: Array, reals: Array, inputs: Array, values: Array, finals: Array, first: int, end: int
) -> bool:
    """Fill `values` [observable, row], whose rows are padded, for a range of blocks.

    Returns whether any of them is not a number.
    """
    work, has_nan = aligned(plan[GRADIENTS]), False
    set_constants(work, plan)
    for block in range(first, end):
        to_lanes(work, plan[REGISTERS] + WIDTH, inputs, block * WIDTH)
        set_rotations(work, plan, reals)
        kept = 0
        for cone in range(plan[CONES], plan[END], CONE):
            run_gates(work, plan, cone)
            read_out(work, plan, cone)
            if len(finals):
                floats = AMPLITUDE << entry(plan, cone + CONE_QUBITS)
                _copy(work, plan[STATE], finals[block], kept, floats)
                kept += floats
        for number in range(len(values)):
            store(values[number], block * WIDTH, load(work, plan[VALUES] + number * WIDTH))
        for place in range(plan[VALUES], plan[VALUES] + len(values) * WIDTH):
            has_nan |= np.isnan(entry(work, place))
    return has_nan


@kernel
def differentiate(
    plan: Array,
    reals: Array,
    inputs: Array,
    gradients: Array,
    finals: Array,
    in_inputs: Array,
    until: int,
    first: int,
    end: int,
) -> Array:
    """Return the `sums` of a range of blocks, for a loss's `gradients` [row, observable].

    Fills `in_inputs` [input, row], whose rows are padded, if it has any inputs. Each cone is
    walked back to the gate that its field `until` names.
    """
    work = aligned(plan[FLOATS])
    sums = aligned((count(plan, TERMS, TERM) + 3 * count(plan, LINKS, LINK)) * WIDTH)
    sums[:] = 0
    set_constants(work, plan)
    for block in range(first, end):
        to_lanes(work, plan[REGISTERS] + WIDTH, inputs, block * WIDTH)
        gradients_to_lanes(work, plan[VALUES], gradients, block * WIDTH)
        set_rotations(work, plan, reals)
        work[plan[GRADIENTS] : plan[ADJOINT]] = kept = 0
        for cone in range(plan[CONES], plan[END], CONE):
            if len(finals):
                floats = AMPLITUDE << entry(plan, cone + CONE_QUBITS)
                _copy(finals[block], kept, work, plan[STATE], floats)
                kept += floats
            else:
                run_gates(work, plan, cone)
            set_adjoint(work, plan, cone)
            walk_back(work, plan, reals, sums, cone, entry(plan, cone + until))
        pull_back_nodes(work, plan, reals, sums)
        store_input_gradients(work, plan, in_inputs, block * WIDTH)
    return sums


@inlined
def scale_inputs(work: Array, plan: Array, block: Array, place: int, scaling: Array) -> None:
    """Fill the inputs' registers from the features in sixteen lanes of a rollout's block.

    `scaling` has each feature's middle, which is subtracted, and then each feature's gain.
    """
    inputs = plan[INPUTS]
    for index in range(inputs):
        centred = load(block, place + index * LANES) - scaling[index]
        store(work, plan[REGISTERS] + (1 + index) * WIDTH, centred * scaling[inputs + index])


def act(block: Array, lanes: int, first: int, scratch: int, plan: Array, reals: Array) -> None:
    """Compute a policy's outputs within a rollout, as `lanes.ACT` describes.

    The plan is followed by the workspace's number of rows, and the number of outputs. The reals are
    followed by each input's middle, each input's gain, and the output layer's weights.
    """
    inputs, observables = plan[INPUTS], count(plan, OBSERVABLES, OBSERVABLE)
    work_rows, outputs = plan[plan[END]], plan[plan[END] + 1]
    work = block[(scratch + CONSTANT_ROWS) * LANES :]
    scaling = reals[count(plan, TERMS, TERM) + count(plan, LINKS, LINK) * LINK_REALS :]
    layer = scaling[2 * inputs :]
    set_constants(work, plan)
    for lane in range(0, lanes, WIDTH):
        scale_inputs(work, plan, block, first * LANES + lane, scaling)
        set_rotations(work, plan, reals)
        for cone in range(plan[CONES], plan[END], CONE):
            run_gates(work, plan, cone)
            read_out(work, plan, cone)
        for output in range(outputs):
            place = (work_rows + output) * LANES + lane
            store(work, place, spread(layer[observables * outputs + output]))
            for number in range(observables):
                value = load(work, plan[VALUES] + number * WIDTH)
                add_to(work, place, value * layer[number * outputs + output])
