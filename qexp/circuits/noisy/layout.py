"""The layout of a noisy circuit's schedule, which `schedule.py` writes and the kernels read.

The angles come from an ordinary plan that has no gates. The schedule is one int64 array: a header,
each pass's record, and two lists of steps. Its `numbers` are the float32 entries of all matrices.
"""

from qexp.core.simd import WIDTH

# The header: where the steps of each list begin and end, and then places in the workspace.
FORWARD, BACKWARD, END, READINGS, RESULT, SEED, MEMO = range(7)
HEADER = MEMO + 1

# A step: its kind, its record, the places of the state before and after, and for ROTATION_BACK,
# whose states are adjoints, the place of the state that went into the rotation.
KIND, RECORD, SOURCE, TARGET, KEPT = range(5)
STEP = KEPT + 1
CHANNEL, ROTATION, ROTATION_BACK = range(3)

# Both kinds of record begin with the place of their first number.
NUMBERS = 0
# A rotation's record: the qubit's two extents, the floats below its axis, the repeats above it,
# 1 if both extents are 4 and nothing comes from the I, as under depolarising noise, and the number
# of its angles, whose places follow.
BEFORE, AFTER, BELOW, ABOVE, UNITAL, ANGLES = range(1, 7)
#: The rows of a rotation's fixed matrices, without the first, which keeps the trace.
MATRIX = 12
#: A gradient keeps each angle's sine and cosine, and the two rows that it has rotated.
MEMO_FLOATS = 10 * WIDTH

# A channel's record: a range of pairs of offsets, one for each setting of the other qubits, then
# how many entries set a coefficient, and how many there are with those that add to one. Each
# entry's pair of offsets follows.
FIRST_BASE, END_BASE, SETTING, ENTRIES = range(1, 5)
