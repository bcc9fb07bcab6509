"""Compiled steps from weights and inputs to each gate's rotation, and back again for gradients.

A rotation w - i (x X + y Y + z Z) is held as the quaternion (w, x, y, z). A loss's *generator
gradients* at some point of the circuit are its derivatives in small extra rotations about X, Y and
Z there. `plan.py` explains links, nodes, terms and scalars.

`reals` holds each term's factor, and then each link's numbers. `sums` has a vector for each term's
factor, and then three for the generator gradients after each link. Every block of rows adds to it.
"""

import math
from typing import Any

import numpy as np
from numpy import float64

from qexp.circuits.plan import (
    GRADIENTS,
    INPUTS,
    LINEAR,
    LINK,
    LINK_REALS,
    LINKS,
    NO_ANGLE,
    NODE,
    NODES,
    QUATERNION,
    QUATERNIONS,
    REGISTERS,
    SHARED_ROTATION,
    SHARED_ROTATIONS,
    STEPS,
    TERM,
    TERMS,
    WEIGHTS,
    X,
    Y,
    Z,
    count,
    entry,
)
from qexp.circuits.tape import MULTIPLY, partial_derivatives, result_of, run_steps, unwind_steps
from qexp.core import lanes
from qexp.core.arrays import Array
from qexp.core.compiled import inlined, kernel, vector_kernel
from qexp.core.lanes import f32
from qexp.core.simd import WIDTH, add_to, load, rounded, spread, store


@inlined
def product(later: Any, earlier: Any) -> Any:
    """Multiply two quaternions, which gives the rotation `earlier` followed by `later`."""
    (a, b, c, d), (w, x, y, z) = later, earlier
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


@inlined
def rotated_back(rotation: Any, vector: Any) -> Any:
    """Apply the inverse of `rotation` to a vector of three components."""
    (w, x, y, z), (a, b, c) = rotation, vector
    u, v, t = b * z - c * y, c * x - a * z, a * y - b * x
    u, v, t = u + u, v + v, t + t
    return a + w * u + v * z - t * y, b + w * v + t * x - u * z, c + w * t + u * y - v * x


@inlined
def _about(axis: int, cos: float, sin: float) -> Any:
    """Return the quaternion of a rotation about one axis, from half its angle's cosine and sine."""
    return cos, sin * (axis == X), sin * (axis == Y), sin * (axis == Z)


@inlined
def _shared_rotation(plan: Array, scalars: Array, number: int) -> Any:
    record = plan[SHARED_ROTATIONS] + number * SHARED_ROTATION
    half = scalars[plan[record + 1]] / 2
    return _about(plan[record], math.cos(half), math.sin(half))


@kernel
def prepare(plan: Array, blank: Array, weights: Array) -> tuple[Array, Array]:
    """Work out all that depends on the weights alone, and return the scalars and the reals."""
    scalars, terms, links = blank.copy(), count(plan, TERMS, TERM), count(plan, LINKS, LINK)
    for index in range(plan[WEIGHTS]):
        scalars[index] = weights[index]
    run_steps(plan[plan[STEPS] : plan[NODES]], scalars)
    reals = np.empty(terms + links * LINK_REALS, f32)
    for term in range(terms):
        reals[term] = scalars[plan[plan[TERMS] + term * TERM]]
    for link in range(links):
        record, shared = plan[LINKS] + link * LINK, (1.0, 0.0, 0.0, 0.0)
        for number in range(plan[record + 2], plan[record + 3]):
            shared = product(_shared_rotation(plan, scalars, number), shared)
        axis, inverse = (
            _about(plan[record], 0.0, 1.0),
            (shared[0], -shared[1], -shared[2], -shared[3]),
        )
        numbers = shared + product(shared, axis) + rotated_back(inverse, axis[1:])
        for index in range(LINK_REALS):
            reals[terms + link * LINK_REALS + index] = numbers[index]
    return scalars, reals


@kernel
def weight_gradient(plan: Array, scalars: Array, sums: Array) -> Array:
    """Return the gradient in the weights, from `sums` with one number in place of each vector."""
    gradients, terms = np.zeros(len(scalars)), count(plan, TERMS, TERM)
    for term in range(terms):
        gradients[plan[plan[TERMS] + term * TERM]] += sums[term]
    for link in range(count(plan, LINKS, LINK)):
        record, first = plan[LINKS] + link * LINK, terms + 3 * link
        generators = sums[first], sums[first + 1], sums[first + 2]
        for number in range(plan[record + 3] - 1, plan[record + 2] - 1, -1):
            own = plan[SHARED_ROTATIONS] + number * SHARED_ROTATION
            gradients[plan[own + 1]] += generators[plan[own]]
            generators = rotated_back(_shared_rotation(plan, scalars, number), generators)
    unwind_steps(plan[plan[STEPS] : plan[NODES]], scalars, gradients)
    return gradients[: plan[WEIGHTS]]


@inlined
def half_angle_sin_cos(angle: Any) -> Any:
    """Return the sine and cosine of half the angle. Each period of 2 pi changes their sign."""
    periods = rounded(angle * f32(0.5 / np.pi))
    sin, cos = lanes.sin_cos_near_zero(lanes.HALF * (angle - lanes.TWO_PI * periods))
    odd = periods - lanes.TWO * rounded(lanes.HALF * periods)
    sign = lanes.ONE - lanes.TWO * odd * odd
    return sign * sin, sign * cos


@inlined
def _node(plan: Array, number: int) -> Any:
    """Return the place of a node's result, and then its record."""
    record, out = plan[NODES] + number * NODE, plan[REGISTERS] + (1 + plan[INPUTS] + number) * WIDTH
    return out, entry(plan, record), entry(plan, record + 1), entry(plan, record + 2)


@vector_kernel
def set_rotations(work: Array, plan: Array, reals: Array) -> None:
    """Fill the other lane registers and each link's quaternion, from the inputs' registers."""
    terms, links, quaternions = plan[TERMS], plan[LINKS], plan[QUATERNIONS]
    for number in range(count(plan, NODES, NODE)):
        out, operator, a, b = _node(plan, number)
        if operator == LINEAR:
            total = spread(0)
            for term in range(a, b):
                total += load(work, entry(plan, terms + term * TERM + 1)) * entry(reals, term)
            store(work, out, total)
        elif operator == MULTIPLY:
            store(work, out, load(work, a) * load(work, b))
        else:
            for i in range(WIDTH):
                work[out + i] = result_of(operator, float64(work[a + i]), float64(work[b + i]))
    first = count(plan, TERMS, TERM)
    for link in range(count(plan, LINKS, LINK)):
        angle, own = entry(plan, links + link * LINK + 1), first + link * LINK_REALS
        sin, cos = (
            (spread(0), spread(1)) if angle == NO_ANGLE else half_angle_sin_cos(load(work, angle))
        )
        for part in range(4):
            value = cos * entry(reals, own + part) + sin * entry(reals, own + 4 + part)
            store(work, quaternions + link * QUATERNION + part * WIDTH, value)


@inlined
def _quaternion(work: Array, plan: Array, link: int) -> Any:
    place = plan[QUATERNIONS] + link * QUATERNION
    w, x = load(work, place), load(work, place + WIDTH)
    return w, x, load(work, place + 2 * WIDTH), load(work, place + 3 * WIDTH)


@inlined
def rotation_of(work: Array, plan: Array, first_link: int, end_link: int) -> Any:
    """Return the product of a range of links, which is one fused gate's rotation."""
    if first_link == end_link:
        return spread(1), spread(0), spread(0), spread(0)
    rotation = _quaternion(work, plan, first_link)
    for link in range(first_link + 1, end_link):
        rotation = product(_quaternion(work, plan, link), rotation)
    return rotation


@inlined
def pull_back_links(
    work: Array, plan: Array, reals: Array, sums: Array, links: Any, generators: Any
) -> None:
    """Pass the generator gradients after a range of `links` on to `sums` and the registers."""
    terms = count(plan, TERMS, TERM)
    for link in range(links[1] - 1, links[0] - 1, -1):
        (x, y, z), place = generators, (terms + 3 * link) * WIDTH
        add_to(sums, place, x)
        add_to(sums, place + WIDTH, y)
        add_to(sums, place + 2 * WIDTH, z)
        angle = entry(plan, plan[LINKS] + link * LINK + 1)
        if angle != NO_ANGLE:
            axis = terms + link * LINK_REALS + 8
            along = x * entry(reals, axis) + y * entry(reals, axis + 1) + z * entry(reals, axis + 2)
            add_to(work, angle - plan[REGISTERS] + plan[GRADIENTS], along)
        if link > links[0]:
            generators = rotated_back(_quaternion(work, plan, link), generators)


@vector_kernel
def pull_back_nodes(work: Array, plan: Array, reals: Array, sums: Array) -> None:
    """Pass each lane register's gradient to its operands, down to inputs and terms' factors."""
    terms, shift = plan[TERMS], plan[GRADIENTS] - plan[REGISTERS]
    for number in range(count(plan, NODES, NODE) - 1, -1, -1):
        out, operator, a, b = _node(plan, number)
        gradient = load(work, out + shift)
        if operator == LINEAR:
            for term in range(a, b):
                source = entry(plan, terms + term * TERM + 1)
                add_to(sums, term * WIDTH, gradient * load(work, source))
                add_to(work, source + shift, gradient * entry(reals, term))
        elif operator == MULTIPLY:
            add_to(work, a + shift, gradient * load(work, b))
            add_to(work, b + shift, gradient * load(work, a))
        else:
            for i in range(WIDTH):
                values = float64(work[a + i]), float64(work[b + i]), float64(work[out + i])
                in_a, in_b = partial_derivatives(operator, *values)
                work[a + shift + i] += in_a * work[out + shift + i]
                work[b + shift + i] += in_b * work[out + shift + i]
