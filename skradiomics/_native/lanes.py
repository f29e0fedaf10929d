"""Sixteen numbers that a kernel keeps in vector registers.

Numba vectorises long, simple loops by itself. A region's rows are short, and a sum over a voxel's
neighbours must stay in registers, so those kernels say which values go side by side. LLVM picks
the instructions for the processor at hand.

In a kernel, lanes take ``+ - *``, and integers also ``== <``, with other lanes or a number. The result has the
wider lanes' type, and a number is converted to it. Integers are unsigned and wrap around. Nothing
here checks bounds.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
_INDEX = ir.IntType(32)
_COMPARISONS = ("==", "<")
intrinsic: Any = extending.intrinsic  # Callers leave out the first parameter, which type checkers cannot know.

_Values = Sequence[ir.Value]
_Intrinsic = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, _Values], ir.Value | None]]
"""Numba calls an intrinsic with its arguments' types. It gets back the signature, and what writes the instructions."""


class Lanes(types.Type):
    """Numba's type for a vector of ``LANES`` numbers."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        self.bits: int = getattr(dtype, "bitwidth", 1)  # Numba gives booleans no width.
        self.is_float = dtype == types.float64
        element = ir.DoubleType() if self.is_float else ir.IntType(self.bits)
        self.vector = ir.VectorType(element, LANES)
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    """Has Numba hold lanes as one LLVM vector."""

    def __init__(self, manager: DataModelManager, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _widest(*kinds: types.Type) -> Lanes | None:
    lanes = [kind for kind in kinds if isinstance(kind, Lanes)]
    return max(lanes, key=lambda kind: kind.bits, default=None)


def _convert(context: BaseContext, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, to: Lanes) -> ir.Value:
    """Widen lanes, or repeat a number in every lane."""
    if kind == to:
        return value
    if isinstance(kind, Lanes):
        return builder.zext(value, to.vector)
    number = context.cast(builder, value, kind, to.dtype)
    in_first_lane = builder.insert_element(to.vector(None), number, _INDEX(0))
    always_first_lane = ir.VectorType(_INDEX, LANES)(None)
    return builder.shuffle_vector(in_first_lane, in_first_lane, always_first_lane)


def _address(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, start: ir.Value
) -> ir.Value:
    """Point to the lanes that begin at a flat index."""
    first_element = context.make_array(kind)(context, builder, array).data
    element = builder.gep(first_element, [start])
    return builder.bitcast(element, Lanes(kind.dtype).vector.as_pointer())


def _define(function: Callable[..., Any], on_integers: str, on_floats: str | None = None) -> None:
    """Give lanes an operator, as the named instruction or comparison."""
    compares = on_integers in _COMPARISONS

    def result_type(a: types.Type, b: types.Type) -> Lanes | None:
        kind = _widest(a, b)
        if kind is None:  # Two plain numbers are left to Numba's own operators.
            return None
        return Lanes(types.boolean) if compares else kind

    @type_callable(function)
    def infer(context: Context) -> Callable[[types.Type, types.Type], Lanes | None]:
        return result_type

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        kind = _widest(*signature.args)
        assert kind is not None
        a = _convert(context, builder, values[0], signature.args[0], kind)
        b = _convert(context, builder, values[1], signature.args[1], kind)
        if compares:
            return builder.icmp_unsigned(on_integers, a, b)
        if kind.is_float:  # A product and a sum may become one instruction, alike in every lane.
            return getattr(builder, str(on_floats))(a, b, flags=["contract"])
        return getattr(builder, on_integers)(a, b)

    for kinds in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(function, *kinds)(lower)


_define(operator.add, on_integers="add", on_floats="fadd")
_define(operator.sub, on_integers="sub", on_floats="fsub")
_define(operator.mul, on_integers="mul", on_floats="fmul")
_define(operator.eq, on_integers="==")
_define(operator.lt, on_integers="<")


@intrinsic
def load(_: Context, array: types.Array, start: types.Integer) -> _Intrinsic:
    """Read ``array.flat[start : start + LANES]`` of a contiguous array."""
    kind = Lanes(array.dtype)

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        array_value, start_value = values
        address = _address(context, builder, array, array_value, start_value)
        return builder.load(address, align=1)  # Lanes may start at any element.

    return kind(array, types.intp), lower


@intrinsic
def store(_: Context, array: types.Array, start: types.Integer, lanes: types.Type) -> _Intrinsic:
    """Write ``array.flat[start : start + LANES] = lanes`` for a contiguous array."""
    kind = Lanes(array.dtype)

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> None:
        array_value, start_value, lanes_value = values
        address = _address(context, builder, array, array_value, start_value)
        builder.store(_convert(context, builder, lanes_value, lanes, kind), address, align=1)

    return types.void(array, types.intp, lanes), lower


@intrinsic
def where(_: Context, condition: Lanes, a: types.Type, b: types.Type) -> _Intrinsic:
    """Choose, lane by lane, ``a`` if ``condition`` else ``b``. One of the two must be lanes."""
    kind = _widest(a, b)
    assert kind is not None

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        condition_value, a_value, b_value = values
        if_true = _convert(context, builder, a_value, a, kind)
        if_false = _convert(context, builder, b_value, b, kind)
        return builder.select(condition_value, if_true, if_false)

    return kind(condition, a, b), lower


@intrinsic
def widen(_: Context, lanes: Lanes) -> _Intrinsic:
    """Convert integers to ``uint32``."""
    wide = Lanes(types.uint32)

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        return _convert(context, builder, values[0], lanes, wide)

    return wide(lanes), lower
