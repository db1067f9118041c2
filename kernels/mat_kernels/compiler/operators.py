"""Python's operators, `min`, `max`, `abs` and `range` for the types of `lanes`.

They give what Python would, for results that fit 32 bits and shifts by 0 to 31. A single `INT`
must not overflow in `+`, `-` or `*`: knowing that, the compiler folds offsets into addresses.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from mat_kernels.compiler.lanes import (
    INT,
    INT32,
    INT64,
    IndexRange,
    Lanes,
    call_llvm,
    common_type,
    convert,
    converting,
    dtype_of,
    extend,
    llvm_type,
    number_type,
    targets_cuda,
    width_of,
)

_SCALARS = (types.Number, types.Boolean)
_PAIRS = [(Lanes, Lanes), *((Lanes, s) for s in _SCALARS), *((s, Lanes) for s in _SCALARS)]
_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def _arithmetic(name: str, *kinds: types.Type) -> Any:
    result = common_type(INT, *kinds)

    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        if dtype_of(result) == types.float32:
            return getattr(builder, _ARITHMETIC[name])(a, b)
        # Spare lanes compute on junk, so vectors may overflow.
        return getattr(builder, name)(a, b, flags=["nsw"] if result == INT else [])

    return result, converting(kinds, result, emit)


def _divide(*kinds: types.Type) -> Any:
    result = common_type(*kinds)
    if dtype_of(result) != types.float32:
        raise TypingError("`/` needs a float32 on one side; use to_float, or quotient for integers")
    return result, converting(kinds, result, ir.IRBuilder.fdiv)


def _refuse_division(*kinds: types.Type) -> Any:
    raise TypingError(
        "stages have no `//` or `%`, which are slow on a GPU; use quotient or a shift"
    )


def _bitwise(name: str, *kinds: types.Type) -> Any:
    result = common_type(INT, *kinds) if name in ("shl", "ashr") else common_type(*kinds)
    if dtype_of(result) == types.float32:
        raise TypingError("bit operations need integers or bools; use float_bits")
    return result, converting(kinds, result, getattr(ir.IRBuilder, name))


def _compare(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, symbol: str) -> ir.Value:
    if isinstance(getattr(a.type, "element", a.type), ir.FloatType):
        # Only `!=` holds for NaN.
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    is_bool = getattr(a.type, "element", a.type).width == 1
    return (builder.icmp_unsigned if is_bool else builder.icmp_signed)(symbol, a, b)


def _comparison(symbol: str, *kinds: types.Type) -> Any:
    result = number_type(types.boolean, width_of(*kinds))
    emit = functools.partial(_compare, symbol=symbol)
    return result, converting(kinds, common_type(*kinds), emit)


def _extreme(symbol: str, *kinds: types.Type) -> Any:
    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(_compare(builder, b, a, symbol), b, a)

    result = common_type(*kinds)
    return result, converting(kinds, result, emit)


def _extend_binary(name: str, define: Callable, patterns: list = _PAIRS) -> None:
    """Also the form that assigns, such as `+=`."""
    for method in (f"__{name}__", f"__i{name}__"):
        if hasattr(operator, method):
            extend(getattr(operator, method), define, *patterns)


for _name in _ARITHMETIC:
    _extend_binary(_name, functools.partial(_arithmetic, _name))
for _name, _symbol in _COMPARISONS.items():
    _extend_binary(_name, functools.partial(_comparison, _symbol))
_extend_binary("truediv", _divide)
_extend_binary("floordiv", _refuse_division)
_extend_binary("mod", _refuse_division)
_extend_binary("and", functools.partial(_bitwise, "and_"))
_extend_binary("or", functools.partial(_bitwise, "or_"))
_extend_binary("xor", functools.partial(_bitwise, "xor"))
_extend_binary("lshift", functools.partial(_bitwise, "shl"))
_extend_binary("rshift", functools.partial(_bitwise, "ashr"))
extend(min, functools.partial(_extreme, "<"), *_PAIRS)
extend(max, functools.partial(_extreme, ">"), *_PAIRS)


def _negate(kind: Lanes) -> Any:
    result = common_type(INT, kind)

    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        if kind.dtype == types.float32:
            return builder.fsub(value.type(-0.0), value)  # NVVM has no fneg
        return builder.sub(llvm_type(result)(None), convert(builder, value, kind, result))

    return result, emit


def _absolute(kind: Lanes) -> Any:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        if kind.dtype == types.float32 and targets_cuda(builder):
            fabs = ir.InlineAsm(
                ir.FunctionType(value.type, [value.type]), "abs.f32 $0, $1;", "=f,f"
            )
            return builder.call(fabs, [value])
        if kind.dtype == types.float32:
            return call_llvm(builder, "fabs", [value])
        zero = value.type(None)
        return builder.select(_compare(builder, value, zero, "<"), builder.sub(zero, value), value)

    return kind, emit


def _invert(kind: Lanes) -> Any:
    return None if kind.dtype == types.float32 else (kind, ir.IRBuilder.not_)


def _truth(symbol: str, kind: Lanes) -> Any:
    if kind.width > 1:
        raise TypingError("lanes cannot branch; use where, & and |, or any_lane")
    return types.boolean, lambda builder, value: _compare(builder, value, value.type(None), symbol)


extend(operator.neg, _negate, (Lanes,))
extend(abs, _absolute, (Lanes,))
extend(operator.invert, _invert, (Lanes,))
extend(bool, functools.partial(_truth, "!="), (Lanes,))
extend(operator.not_, functools.partial(_truth, "=="), (Lanes,))


def as_offset(builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
    """A single index, or the first of a range, in the 64 bits of an address."""
    if isinstance(kind, IndexRange):
        return value
    return builder.sext(convert(builder, value, kind, INT), INT64)


def _move_range(name: str, *kinds: types.Type) -> Any:
    """A range plus or minus an integer is another range."""
    indices, other = kinds if isinstance(kinds[0], IndexRange) else kinds[::-1]

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        a, b = (as_offset(builder, *operand) for operand in zip(values, kinds, strict=True))
        return getattr(builder, name)(a, b)

    return (indices, emit) if common_type(other) == INT else None


_RANGE_FIRST = [(IndexRange, Lanes), (IndexRange, types.Integer)]
_RANGE_LAST = [pattern[::-1] for pattern in _RANGE_FIRST]
_extend_binary("add", functools.partial(_move_range, "add"), _RANGE_FIRST + _RANGE_LAST)
_extend_binary("sub", functools.partial(_move_range, "sub"), _RANGE_FIRST)


class _Counter(types.SimpleIteratorType):
    """A `range` of `INT`s with a positive step. Numba's own carries three 64-bit variables."""

    def __init__(self) -> None:
        super().__init__("Counter", INT)


@register_model(_Counter)
class _CounterModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Counter) -> None:
        super().__init__(manager, kind, _COUNTER)


#: The place of the next value, the stop and the step.
_COUNTER = ir.LiteralStructType([INT32.as_pointer(), INT32, INT32])


def _range(*kinds: types.Type) -> Any:
    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        bounds = [convert(builder, *bound, INT) for bound in zip(values, kinds, strict=True)]
        start, stop, step = [INT32(0), *bounds, INT32(1)][len(bounds) > 1 :][:3]
        place = cgutils.alloca_once_value(builder, start)
        return cgutils.make_anonymous_struct(builder, [place, stop, step], _COUNTER)

    return (_Counter(), emit) if common_type(*kinds) == INT else None


@iternext_impl(RefType.UNTRACKED)
def _count(context: Any, builder: ir.IRBuilder, sig: Any, args: Any, result: Any) -> None:
    place, stop, step = (builder.extract_value(args[0], k) for k in range(3))
    value = builder.load(place)
    builder.store(builder.add(value, step, flags=["nsw"]), place)
    result.set_valid(builder.icmp_signed("<", value, stop))
    result.yield_(value)


# numba-cuda takes over only what is defined outside Numba, and `_count` is wrapped by Numba.
lower_builtin("iternext", _Counter)(lambda *args: _count(*args))
_BOUNDS = [itertools.product((Lanes, types.Integer), repeat=count) for count in (1, 2, 3)]
extend(range, _range, *(pattern for pattern in itertools.chain(*_BOUNDS) if Lanes in pattern))
