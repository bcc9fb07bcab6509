"""Compiled passes over the Pauli coefficients of sixteen rows.

A rotation's matrix is held as its rows for Z, Y and X, each of four vectors. A `record` is the
schedule from one pass's record on.
"""

from typing import Any

from qexp.circuits.noisy.layout import (
    ABOVE,
    AFTER,
    ANGLES,
    BEFORE,
    BELOW,
    CHANNEL,
    END_BASE,
    ENTRIES,
    FIRST_BASE,
    KEPT,
    KIND,
    MATRIX,
    MEMO,
    MEMO_FLOATS,
    NUMBERS,
    RECORD,
    ROTATION,
    SETTING,
    SOURCE,
    STEP,
    TARGET,
    UNITAL,
)
from qexp.circuits.plan import entry
from qexp.circuits.rotations import half_angle_sin_cos
from qexp.core.arrays import Array
from qexp.core.compiled import inlined, vector_kernel
from qexp.core.lanes import ONE, TWO
from qexp.core.simd import WIDTH, add_to, load, spread, store


@inlined
def _times(factor: Any, row: Any) -> Any:
    return factor * row[0], factor * row[1], factor * row[2], factor * row[3]


@inlined
def _plus(total: Any, factor: Any, row: Any) -> Any:
    (a, b, c, d), (e, f, g, h) = total, row
    return a + factor * e, b + factor * f, c + factor * g, d + factor * h


@inlined
def _dot(row: Any, other: Any) -> Any:
    return row[0] * other[0] + row[1] * other[1] + row[2] * other[2] + row[3] * other[3]


@inlined
def _blend(numbers: Array, first: int, apart: int, rows: Any) -> Any:
    """Return the sum of the three rows, each times one of three numbers."""
    total = _times(entry(numbers, first), rows[0])
    total = _plus(total, entry(numbers, first + apart), rows[1])
    return _plus(total, entry(numbers, first + 2 * apart), rows[2])


@inlined
def _fixed_row(numbers: Array, first: int) -> Any:
    a, b = spread(entry(numbers, first)), spread(entry(numbers, first + 1))
    return a, b, spread(entry(numbers, first + 2)), spread(entry(numbers, first + 3))


@inlined
def _row_of_product(numbers: Array, first: int, rows: Any) -> Any:
    a, b, c, d = _blend(numbers, first + 1, 1, rows)
    return a + entry(numbers, first), b, c, d


@inlined
def _rotated_about_z(rows: Any, sin: Any, cos: Any) -> Any:
    """Follow a matrix with a rotation about Z, which mixes its rows for Y and X."""
    z, y, x = rows
    return z, _plus(_times(cos, y), sin, x), _plus(_times(cos, x), 0 - sin, y)


@inlined
def _get(work: Array, place: int, apart: int, extent: int) -> Any:
    """Load one qubit's four coefficients. Those beyond its extent are 0."""
    z = y = x = spread(0)
    if extent > 1:
        z = load(work, place + apart)
    if extent > 2:
        y, x = load(work, place + 2 * apart), load(work, place + 3 * apart)
    return load(work, place), z, y, x


@inlined
def _put(work: Array, place: int, apart: int, extent: int, four: Any) -> None:
    store(work, place, four[0])
    if extent > 1:
        store(work, place + apart, four[1])
    if extent > 2:
        store(work, place + 2 * apart, four[2])
        store(work, place + 3 * apart, four[3])


@inlined
def _matrix(work: Array, schedule: Array, numbers: Array, record: Array, keeps: bool) -> Any:
    """Multiply out a rotation's matrix for each lane. If it `keeps`, fill the memo as well."""
    at = record[NUMBERS]
    rows = _fixed_row(numbers, at), _fixed_row(numbers, at + 4), _fixed_row(numbers, at + 8)
    for link in range(record[ANGLES]):
        sin, cos = half_angle_sin_cos(load(work, entry(record, ANGLES + 1 + link)))
        sin, cos = TWO * sin * cos, ONE - TWO * sin * sin
        rotated, at = _rotated_about_z(rows, sin, cos), at + MATRIX
        if keeps:
            memo = schedule[MEMO] + link * MEMO_FLOATS
            _put(work, memo, WIDTH, 4, rotated[1])
            _put(work, memo + 4 * WIDTH, WIDTH, 4, rotated[2])
            _put(work, memo + 8 * WIDTH, WIDTH, 2, (sin, cos, sin, cos))
        z, y = _row_of_product(numbers, at, rotated), _row_of_product(numbers, at + 4, rotated)
        rows = z, y, _row_of_product(numbers, at + 8, rotated)
    return rows


@inlined
def _apply(work: Array, shape: Any, places: Any, before: int, after: int, rows: Any) -> None:
    """Apply a rotation's matrix to one qubit, whose extent changes from `before` to `after`."""
    (below, above), (source, target) = shape, places
    for _ in range(above):
        for offset in range(0, below, WIDTH):
            old = _get(work, source + offset, below, before)
            new = old[0], _dot(rows[0], old), _dot(rows[1], old), _dot(rows[2], old)
            _put(work, target + offset, below, after, new)
        source, target = source + before * below, target + after * below


@inlined
def _three(work: Array, place: int, apart: int) -> Any:
    return load(work, place + apart), load(work, place + 2 * apart), load(work, place + 3 * apart)


@inlined
def _apply_unital(work: Array, shape: Any, places: Any, rows: Any) -> None:
    """Do the same for a matrix that takes nothing from the I, which needs fewer products."""
    (below, above), (source, target) = shape, places
    (_, a, b, c), (_, d, e, f), (_, g, h, k) = rows
    for start in range(0, 4 * below * above, 4 * below):
        for offset in range(start, start + below, WIDTH):
            (z, y, x), place = _three(work, source + offset, below), target + offset
            if source != target:
                store(work, place, load(work, source + offset))
            store(work, place + below, a * z + b * y + c * x)
            store(work, place + 2 * below, d * z + e * y + f * x)
            store(work, place + 3 * below, g * z + h * y + k * x)


@inlined
def _unital_gradients(work: Array, shape: Any, adjoint: int, kept: int) -> Any:
    """Return the loss's gradients in such a matrix."""
    (below, above), zero = shape, spread(0)
    a = b = c = d = e = f = g = h = k = zero
    for start in range(0, 4 * below * above, 4 * below):
        for offset in range(start, start + below, WIDTH):
            (u, v, w), (z, y, x) = (
                _three(work, adjoint + offset, below),
                _three(work, kept + offset, below),
            )
            a, b, c = a + u * z, b + u * y, c + u * x
            d, e, f = d + v * z, e + v * y, f + v * x
            g, h, k = g + w * z, h + w * y, k + w * x
    return (zero, a, b, c), (zero, d, e, f), (zero, g, h, k)


@vector_kernel
def _rotate(
    work: Array, schedule: Array, numbers: Array, record: Array, source: int, target: int
) -> None:
    rows, places = _matrix(work, schedule, numbers, record, False), (source, target)
    before, after = record[BEFORE], record[AFTER]
    shape = record[BELOW], record[ABOVE]
    if record[UNITAL]:
        _apply_unital(work, shape, places, rows)
    elif before == after == 4:
        # With constant extents, it is compiled to a loop of its own.
        _apply(work, shape, places, 4, 4, rows)
    else:
        _apply(work, shape, places, before, after, rows)


@inlined
def _apply_back(work: Array, shape: Any, places: Any, before: int, after: int, rows: Any) -> Any:
    """Take the adjoint back through a rotation, and return the gradients in its matrix."""
    (below, above), (source, target, kept), zero = shape, places, spread(0)
    in_z = in_y = in_x = zero, zero, zero, zero
    for _ in range(above):
        for offset in range(0, below, WIDTH):
            state = _get(work, kept + offset, below, before)
            i, z, y, x = _get(work, source + offset, below, after)
            in_z, in_y, in_x = _plus(in_z, z, state), _plus(in_y, y, state), _plus(in_x, x, state)
            a, b, c, d = _plus(_plus(_times(z, rows[0]), y, rows[1]), x, rows[2])
            _put(work, target + offset, below, before, (a + i, b, c, d))
        source, target = source + after * below, target + before * below
        kept += before * below
    return in_z, in_y, in_x


@vector_kernel
def _rotate_back(
    work: Array, schedule: Array, numbers: Array, record: Array, places: Any, to_gradients: int
) -> None:
    """Take the adjoint back through a rotation, and add to the gradient in each of its angles."""
    rows = _matrix(work, schedule, numbers, record, True)
    before, after = record[BEFORE], record[AFTER]
    shape = record[BELOW], record[ABOVE]
    if record[UNITAL]:
        gradients = _unital_gradients(work, shape, places[0], places[2])
        (o, a, b, c), (_, d, e, f), (_, g, h, k) = rows
        _apply_unital(work, shape, places[:2], ((o, a, d, g), (o, b, e, h), (o, c, f, k)))
    elif before == after == 4:
        gradients = _apply_back(work, shape, places, 4, 4, rows)
    else:
        gradients = _apply_back(work, shape, places, before, after, rows)
    for link in range(record[ANGLES] - 1, -1, -1):
        at = record[NUMBERS] + (link + 1) * MATRIX
        memo = schedule[MEMO] + link * MEMO_FLOATS
        z, y = _blend(numbers, at + 1, 4, gradients), _blend(numbers, at + 2, 4, gradients)
        x = _blend(numbers, at + 3, 4, gradients)
        rotated_y, rotated_x = _get(work, memo, WIDTH, 4), _get(work, memo + 4 * WIDTH, WIDTH, 4)
        angle = entry(record, ANGLES + 1 + link)
        add_to(work, angle + to_gradients, _dot(y, rotated_x) - _dot(x, rotated_y))
        sin, cos, _, _ = _get(work, memo + 8 * WIDTH, WIDTH, 2)
        gradients = _rotated_about_z((z, y, x), 0 - sin, cos)


@vector_kernel
def _apply_channel(
    work: Array, schedule: Array, numbers: Array, record: Array, source: int, target: int
) -> None:
    """Apply a fixed sparse matrix, once for each setting of the other qubits."""
    pairs, own = record[ENTRIES + 1 :], numbers[record[NUMBERS] :]
    setting, entries = record[SETTING], record[ENTRIES]
    for base in range(record[FIRST_BASE], record[END_BASE], 2):
        old, new = source + entry(schedule, base), target + entry(schedule, base + 1)
        for index in range(setting):
            value = entry(own, index) * load(work, old + entry(pairs, 2 * index))
            store(work, new + entry(pairs, 2 * index + 1), value)
        for index in range(setting, entries):
            value = entry(own, index) * load(work, old + entry(pairs, 2 * index))
            add_to(work, new + entry(pairs, 2 * index + 1), value)


@vector_kernel
def run_steps(work: Array, schedule: Array, numbers: Array, which: int, to_gradients: int) -> None:
    """Run the schedule's FORWARD or BACKWARD steps, as `which` says.

    The gradient in an angle lies `to_gradients` floats past that angle's register.
    """
    for step in range(schedule[which], schedule[which + 1], STEP):
        kind, record = entry(schedule, step + KIND), schedule[entry(schedule, step + RECORD) :]
        source, target = entry(schedule, step + SOURCE), entry(schedule, step + TARGET)
        if kind == CHANNEL:
            _apply_channel(work, schedule, numbers, record, source, target)
        elif kind == ROTATION:
            _rotate(work, schedule, numbers, record, source, target)
        else:
            places = source, target, entry(schedule, step + KEPT)
            _rotate_back(work, schedule, numbers, record, places, to_gradients)
