"""Sixteen floats as one value in compiled code, with `+`, `-` and `*`.

Numba turns a loop into vector instructions only where it can prove that arrays do not overlap.
Code that is written with these values needs no proof, and LLVM fits it to any processor.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature as signature_of
from numba.extending import intrinsic, lower_cast, models, overload, register_model

WIDTH = 16
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
#: A product and a sum may fuse, and nothing may be reordered.
_FLAGS = ("contract",)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("qexp.simd")


_VECTOR, _ARRAY, _WHOLE = _Vector(), types.float32[::1], types.int64
#: Any flat array of floats can be given for this type, and `_DATA` is its field with the address.
_MEMORY, _DATA = types.float32[:], 4
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _to_vector(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    """Put a number in every lane. Numba does so wherever one is given in place of a vector."""
    number, whole = context.cast(builder, value, kind, types.float32), ir.IntType(32)
    first = builder.insert_element(_FLOATS(None), number, whole(0))
    return builder.shuffle_vector(first, first, ir.VectorType(whole, WIDTH)(None))


lower_cast(types.Any, _Vector)(_to_vector)


def _operation(signature: Any) -> Callable[..., Any]:
    """Turn `emit(builder, *operands)`, which writes LLVM code, into a function for kernels.

    Numba first converts the operands to the types of the `signature`.
    """

    def decorate(emit: Any) -> Any:
        def code(context: Any, builder: Any, _: Any, operands: Any) -> Any:
            return emit(builder, *operands)

        return intrinsic(functools.wraps(emit)(lambda *_: (signature, code)))

    return decorate


_binary = _operation(_VECTOR(_VECTOR, _VECTOR))
_writing = _operation(types.void(_MEMORY, _WHOLE, _VECTOR))


def _address(builder: Any, floats: Any, offset: Any) -> Any:
    first = builder.gep(builder.extract_value(floats, _DATA), [offset])
    return builder.bitcast(first, _FLOATS.as_pointer())


@_operation(_VECTOR(_VECTOR))
def spread(builder: Any, number: Any) -> Any:
    """Make a vector with the same number in every lane."""
    return number


@_operation(_VECTOR(_MEMORY, _WHOLE))
def load(builder: Any, floats: Any, offset: Any) -> Any:
    """Load a vector from a flat float32 array, with no check of bounds."""
    return builder.load(_address(builder, floats, offset), align=4, typ=_FLOATS)


@_writing
def store(builder: Any, floats: Any, offset: Any, vector: Any) -> None:
    """Store a vector in a flat float32 array, with no check of bounds."""
    builder.store(vector, _address(builder, floats, offset), align=4)


@_writing
def add_to(builder: Any, floats: Any, offset: Any, vector: Any) -> None:
    """Add a vector to sixteen floats of such an array."""
    address = _address(builder, floats, offset)
    total = builder.fadd(builder.load(address, align=4, typ=_FLOATS), vector, flags=_FLAGS)
    builder.store(total, address, align=4)


@_operation(_WHOLE(_WHOLE))
def bit_count(builder: Any, whole: Any) -> Any:
    return builder.ctpop(whole)


@_operation(_WHOLE(_WHOLE))
def trailing_zeros(builder: Any, whole: Any) -> Any:
    """Count the trailing zero bits of a number that is not 0."""
    return builder.cttz(whole, cgutils.true_bit)


def _in_each_lane(name: str) -> Any:
    """Make the vector form of one of LLVM's functions of a float."""

    def emit(builder: Any, vector: Any) -> Any:
        kind, own = ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.{name}.v{WIDTH}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, own), [vector])

    return _operation(_VECTOR(_VECTOR))(emit)


def _choosing(order: str) -> Any:
    """Make the minimum of two vectors for the order "<", and the maximum for ">"."""
    return _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(order, a, b), a, b))


def _array_at(context: Any, builder: Any, address: Any, length: Any) -> Any:
    array, four = context.make_array(_ARRAY)(context, builder), length.type(4)
    layout = {"shape": [length], "strides": [four], "itemsize": four}
    context.populate_array(array, data=address, meminfo=None, **layout)
    return array._getvalue()


def _stack(typing: Any, floats: Any) -> Any:
    """Make an array of a constant number of unset floats, which lasts until the kernel returns."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.FloatType(), floats.literal_value, zfill=False)
        memory.align = 4 * WIDTH
        return _array_at(context, builder, memory, arguments[0])

    return signature_of(_ARRAY, floats), code


def _as_floats(typing: Any, doubles: Any) -> Any:
    """Do `doubles.view(float32)`, which a kernel that counts no references cannot call."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(doubles)(context, builder, arguments[0])
        address = builder.bitcast(array.data, ir.FloatType().as_pointer())
        return _array_at(context, builder, address, builder.add(array.nitems, array.nitems))

    return signature_of(_ARRAY, doubles), code


rounded, root, smaller, larger = *map(_in_each_lane, ("rint", "sqrt")), *map(_choosing, "<>")
stack, as_floats = intrinsic(prefer_literal=True)(_stack), intrinsic(_as_floats)


def _define(instruction: str, *operators: Any) -> None:
    """Let these Python operators work on vectors, as one of LLVM's instructions."""
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))

    def choose(left, right):  # type: ignore[no-untyped-def]
        # Numba refuses annotations here that the lambda cannot repeat.
        return (lambda left, right: apply(left, right)) if _VECTOR in (left, right) else None

    for each in operators:
        overload(each, jit_options={"forceinline": True, "_nrt": False})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
