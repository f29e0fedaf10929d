"""Sixteen numbers that a kernel keeps in vector registers.

Numba vectorises long, simple loops by itself. A region's rows are short, and a sum over a voxel's
neighbours must stay in registers, so those kernels say which values go side by side. LLVM picks
the instructions for the processor at hand.

In a kernel, lanes take ``+ - *``, and integers also ``== <``, with other lanes or a number. The result has the
wider lanes' type, and a number is converted to it. Integers are unsigned and wrap around. Nothing
here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
_INDEX = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # Callers leave out the first parameter, which type checkers cannot know.


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.bits = 1 if dtype == types.boolean else dtype.bitwidth
        self.is_float = dtype == types.float64
        self.vector = ir.VectorType(ir.DoubleType() if self.is_float else ir.IntType(self.bits), LANES)
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _widest(*kinds: Any) -> Lanes | None:
    return max((kind for kind in kinds if isinstance(kind, Lanes)), key=lambda kind: kind.bits, default=None)


def _convert(context: Any, builder: Any, value: Any, kind: Any, to: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value if kind == to else builder.zext(value, to.vector)
    first = builder.insert_element(to.vector(None), context.cast(builder, value, kind, to.dtype), _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _define(function: Callable[..., Any], on_integers: str, on_floats: str | None = None) -> None:
    """Give lanes an operator, as the named instruction or comparison."""
    compares = not on_integers.isidentifier()

    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda a, b: _widest(a, b) and (Lanes(types.boolean) if compares else _widest(a, b))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _widest(*signature.args)
        assert kind is not None
        a, b = (_convert(context, builder, *pair, kind) for pair in zip(values, signature.args, strict=True))
        if compares:
            return builder.icmp_unsigned(on_integers, a, b)
        if kind.is_float:  # A product and a sum may become one instruction, alike in every lane.
            return getattr(builder, str(on_floats))(a, b, flags=["contract"])
        return getattr(builder, on_integers)(a, b)

    for kinds in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(function, *kinds)(lower)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.eq, "==")
_define(operator.lt, "<")


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + LANES]`` of a contiguous array."""
    lanes = Lanes(array.dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, lanes.vector.as_pointer()), align=1)

    return lanes(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """``array.flat[start : start + LANES] = lanes`` for a contiguous array."""
    kind = Lanes(array.dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values[:2]), kind.vector.as_pointer())
        builder.store(_convert(context, builder, values[2], lanes, kind), address, align=1)

    return types.void(array, types.intp, lanes), lower


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """Lane by lane, ``a`` if ``condition`` else ``b``. One of the two must be lanes."""
    kind = _widest(a, b)
    assert kind is not None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = (_convert(context, builder, *pair, kind) for pair in zip(values[1:], (a, b), strict=True))
        return builder.select(values[0], *choices)

    return kind(condition, a, b), lower


@intrinsic
def widen(_: Any, lanes: Any) -> Any:
    """Integers as ``uint32``."""
    wide = Lanes(types.uint32)
    return wide(lanes), lambda context, builder, _, values: _convert(context, builder, values[0], lanes, wide)
