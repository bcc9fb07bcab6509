"""The layout of a fused circuit, which `fusion` writes and the kernels read.

A plan is one int64 array: a header, and then sections of records. A *place* is an offset into the
kernels' flat float32 workspace. A *scalar* is a register of the `Tape` over the weights, which is
run once per call. A *lane register* holds a value for each of sixteen rows: the first holds ones,
the inputs follow, and each node fills one more.
"""

from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined
from qexp.core.simd import WIDTH

#: In floats. An amplitude is a vector of real parts and then one of imaginary parts.
AMPLITUDE, QUATERNION = 2 * WIDTH, 4 * WIDTH

# The header. Counts and other single numbers come first. QUBITS is those of the widest state, and
# WORK is the amplitudes that all gates pass over.
QUBITS, INPUTS, WEIGHTS, WORK = range(4)
# Places. A workspace that needs no gradients ends at GRADIENTS.
REGISTERS, QUATERNIONS, VALUES, PRODUCTS, STATE, GRADIENTS, ADJOINT, FLOATS = range(4, 12)
# Where each section begins. It ends where the next begins.
STEPS, NODES, TERMS, SHARED_ROTATIONS, LINKS, GATES, OBSERVABLES, CONES, END = range(12, 21)
HEADER = END + 1

#: The workspace begins with a vector of +1 and one of -1.
PLUS, MINUS = 0, WIDTH

# A node: an operator of the tape and the places of its operands, or LINEAR and a range of terms.
NODE, LINEAR = 3, -1
# A term: a scalar, and the place of the lane register that it multiplies.
TERM = 2
# A shared rotation, which is the same for all rows: its axis, and the scalar that is its angle.
SHARED_ROTATION = 2
X, Y, Z, ANY_AXIS = range(4)
# In place of a gate's axis: any axis by fewer products, which rounds otherwise, and a qubit's first
# gate, which adds the qubit to the state.
BY_SUMS, OPENING = 4, 5
# A link, which is a rotation by a lane register followed by shared rotations: the first rotation's
# axis, the register's place or NO_ANGLE, and a range of shared rotations.
LINK, NO_ANGLE = 4, -1
#: For each link, the reals hold the product of its shared rotations, that product times the axis,
#: and the axis after those rotations.
LINK_REALS = 4 + 4 + 3
# A gate, all that happens to a qubit between two entangling gates: its one axis or ANY_AXIS, a
# range of links, the pairs in each half, and a `Pairing` with offsets for states and places for
# signs.
AXIS, FIRST_LINK, END_LINK, PAIRS, START, PARTNER, SIGNS, STRIDES = 0, 1, 2, 3, 4, 5, 6, 8
# An observable: a `Pauli`, with x as an offset, and then its index in the circuit.
OBSERVABLE = 4
# A cone, which is run on a state of its own: its qubits, how many of them its first gates open, a
# range of gates, its first gates with a weight and with any symbol, and a range of observables.
CONE_QUBITS, OPENED, FIRST_GATE, END_GATE, FIRST_TRAINED, FIRST_VARYING = range(6)
FIRST_OBSERVABLE, END_OBSERVABLE, CONE = 6, 7, 8


@inlined
def entry(plan: Array, index: Any) -> Any:
    """Read one number of a plan, or of another flat array."""
    # Unsigned, or Numba would test for a negative index.
    return plan[np.uint64(index)]


@inlined
def count(plan: Array, section: int, length: int) -> Any:
    """Return the number of records in a section, each of which has this `length`."""
    return (plan[section + 1] - plan[section]) // length


@inlined
def gate_length(plan: Array) -> Any:
    """Return the length of a gate's record.

    It has a stride for all qubits but one, and a spare stride for after the last pair.
    """
    return STRIDES + plan[QUBITS]
