"""Sixteen floats as one value in compiled code, with `+`, `-` and `*`.

Numba turns a loop into vector instructions only where it can prove that arrays do not overlap.
Code that is written with these values needs no proof, and LLVM fits it to any processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature as signature_of
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
#: A product and a sum may fuse, and nothing may be reordered.
_FLAGS = ("contract",)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("qexp.simd")


_VECTOR, _ARRAY = _Vector(), types.float32[::1]
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    number, whole = context.cast(builder, value, kind, types.float32), ir.IntType(32)
    first = builder.insert_element(_FLOATS(None), number, whole(0))
    return builder.shuffle_vector(first, first, ir.VectorType(whole, WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


def _spread(typing: Any, number: Any) -> Any:
    """Make a vector with the same number in every lane."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number)

    return _VECTOR(number), code


def _load(typing: Any, floats: Any, offset: Any) -> Any:
    """Load a vector from a flat float32 array, with no check of bounds."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_FLOATS)

    return _VECTOR(floats, offset), code


def _store(typing: Any, floats: Any, offset: Any, vector: Any) -> Any:
    """Store a vector in a flat float32 array, with no check of bounds."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(floats, offset, _VECTOR), code


def _in_each_lane(name: str) -> Any:
    """Make the vector form of one of LLVM's functions of a float."""

    def typed(typing: Any, vector: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind, own = ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.{name}.v{WIDTH}f32"
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, own), arguments
            )

        return _VECTOR(_VECTOR), code

    return intrinsic(typed)


def _binary(emit: Any) -> Any:
    """Make an operation on two vectors or numbers, whose code `emit(builder, a, b)` writes."""

    def typed(typing: Any, left: Any, right: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return emit(builder, *[_as_vector(context, builder, *pair) for pair in pairs])

        return _VECTOR(left, right), code

    return intrinsic(typed)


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


def _add_to(typing: Any, floats: Any, offset: Any, vector: Any) -> Any:
    """Add a vector to sixteen floats of such an array."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        total = builder.fadd(
            builder.load(address, align=4, typ=_FLOATS), arguments[2], flags=_FLAGS
        )
        builder.store(total, address, align=4)

    return types.void(floats, offset, _VECTOR), code


def _bit_count(typing: Any, whole: Any) -> Any:
    return whole(whole), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


def _trailing_zeros(typing: Any, whole: Any) -> Any:
    """Count the trailing zero bits of a number that is not 0."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(*arguments, ir.IntType(1)(1))

    return whole(whole), code


spread, load, store, add_to = map(intrinsic, (_spread, _load, _store, _add_to))
rounded, root, smaller, larger = *map(_in_each_lane, ("rint", "sqrt")), *map(_choosing, "<>")
stack, as_floats = intrinsic(prefer_literal=True)(_stack), intrinsic(_as_floats)
bit_count, trailing_zeros = map(intrinsic, (_bit_count, _trailing_zeros))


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
