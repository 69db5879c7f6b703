"""Short vectors for kernels, which stay in the processor's registers.

Numba vectorises only an innermost loop, so a sum over taps or strokes goes through memory at each
term. With lanes it does not, and it compiles sooner. LLVM fits any width to any processor.

Lanes take + - * / >> < > with each other and with numbers, which are cast to their type.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes = Any
"""In annotations. Lanes exist only inside kernels."""
Definition = tuple[Any, Callable[..., Any]] | None
"""What Numba asks of an intrinsic: its signature and what emits its code; None for other types."""


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def intrinsic(definition: Callable[..., Definition]) -> Callable[..., Lanes]:
    """Make a function for kernels. Its definition is given a context and the arguments' types."""
    function: Callable[..., Lanes] = extending.intrinsic(prefer_literal=True)(definition)
    return function


@intrinsic
def load(_: Any, array: Any, at: Any, width: Any) -> Definition:
    """Return a constant number of a contiguous array's values, from a flat index. Unchecked."""
    if not isinstance(width, types.IntegerLiteral) or array.layout != "C":
        return None
    lanes = _Lanes(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, [values[1]]
        )
        vector = context.get_value_type(lanes)
        return builder.load(builder.bitcast(first, vector.as_pointer()), align=1)

    return lanes(array, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Definition:
    """Write lanes to a contiguous array of their type, from a flat index. Unchecked."""
    if array.dtype != lanes.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        first = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, [values[1]]
        )
        builder.store(values[2], builder.bitcast(first, values[2].type.as_pointer()), align=1)

    return types.none(array, types.intp, lanes), emit


@intrinsic
def filled(_: Any, value: Any, dtype: Any, width: Any) -> Definition:
    """Return a constant number of lanes of one value."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    lanes = _Lanes(dtype.instance_type, width.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], value, lanes)

    return lanes(value, dtype, width), emit


@intrinsic
def cast(_: Any, lanes: Any, dtype: Any) -> Definition:
    """Return lanes, none of them negative, as a wider type; or floats as bytes, rounded down."""
    result = _Lanes(dtype.instance_type, lanes.width)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = context.get_value_type(result)
        if isinstance(lanes.dtype, types.Integer):
            wider = builder.uitofp if isinstance(result.dtype, types.Float) else builder.zext
            return wider(values[0], vector)
        whole = builder.fptosi(values[0], ir.VectorType(ir.IntType(32), lanes.width))
        return builder.trunc(whole, vector)

    return result(lanes, dtype), emit


@intrinsic
def where(_: Any, condition: Any, chosen: Any, other: Any) -> Definition:
    """Return, in each lane, one of two values. Either may be a number."""
    lanes = chosen if isinstance(chosen, _Lanes) else other

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values[1:], (chosen, other), strict=True)
        return builder.select(values[0], *(_spread(context, builder, *p, lanes) for p in pairs))

    return lanes(condition, chosen, other), emit


@intrinsic
def root(_: Any, lanes: Any) -> Definition:
    """Return the square root of each lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{lanes.width}f{lanes.dtype.bitwidth}"
        return _call(builder, name, values[0].type, values[0])

    return lanes(lanes), emit


@intrinsic
def total(_: Any, lanes: Any) -> Definition:
    """Return the sum of some floats. Kernels may reorder it, so it is taken by halves."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{lanes.width}f{lanes.dtype.bitwidth}"
        zero = context.get_constant(lanes.dtype, 0)
        return _call(builder, name, zero.type, zero, values[0])

    return lanes.dtype(lanes), emit


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _spread(context: Any, builder: Any, value: Any, own: Any, lanes: _Lanes) -> Any:
    """Return a value of its own type as lanes."""
    if isinstance(own, _Lanes):
        return value
    none = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = context.cast(builder, value, own, lanes.dtype)
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), lanes.width), None)
    return builder.shuffle_vector(
        builder.insert_element(none, first, ir.IntType(32)(0)), none, zeros
    )


def _define(name: str, of_floats: str, of_integers: str, *comparison: str) -> None:
    """Give lanes an operator, by the names of LLVM's instructions. Integers count as signed."""

    def typer(a: Any, b: Any) -> _Lanes | None:
        lanes, other = (a, b) if isinstance(a, _Lanes) else (b, a)
        if not isinstance(lanes, _Lanes) or not (other == lanes or isinstance(other, types.Number)):
            return None
        return _Lanes(types.boolean, lanes.width) if comparison else lanes

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = next(own for own in signature.args if isinstance(own, _Lanes))
        pairs = zip(values, signature.args, strict=True)
        instruction = of_floats if isinstance(lanes.dtype, types.Float) else of_integers
        operands = (_spread(context, builder, *pair, lanes) for pair in pairs)
        return getattr(builder, instruction)(*comparison, *operands)

    for function in filter(None, (getattr(operator, way + name, None) for way in ("", "i"))):
        type_callable(function)(lambda _: typer)
        for pair in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
            lower_builtin(function, *pair)(emit)


_define("add", "fadd", "add")
_define("sub", "fsub", "sub")
_define("mul", "fmul", "mul")
_define("truediv", "fdiv", "")
_define("rshift", "", "ashr")
_define("lt", "fcmp_ordered", "icmp_signed", "<")
_define("gt", "fcmp_ordered", "icmp_signed", ">")
