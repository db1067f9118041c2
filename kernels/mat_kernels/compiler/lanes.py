"""Numba types that let the CPU run one stage on many consecutive indices at once.

A stage is written for one index. The CPU back end may pass a `Run` of indices instead; then
`array[index]` loads a vector (`Lanes`), operators work lane by lane, and a store writes every
lane. Such a stage chooses with `ops.where` instead of `if`. CUDA and the simulator pass plain
integers and never meet these types.

Lanes hold int32, float32 or bool, and narrower integers widen on loading. Only in runs of
BYTE_WIDTH do integers stay unsigned bytes. A scalar operand takes the lanes' type.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model, type_callable

#: What one AVX-512 register holds. LLVM splits vectors where registers are narrower.
WIDTH, BYTE_WIDTH = 16, 64
#: The filter bank keeps ten sums in registers: two registers each with AVX-512, otherwise one.
FILTER_WIDTH = 32 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 8
INT32, FLOAT32, BOOL = ir.IntType(32), ir.FloatType(), ir.IntType(1)
_ELEMENTS = {
    types.uint8: ir.IntType(8),
    types.int32: INT32,
    types.float32: FLOAT32,
    types.boolean: BOOL,
}


class Run(types.Type):
    """`width` consecutive indices, held as the first."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Run({width})")


class Lanes(types.Type):
    """`width` values of one type."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        self.vector = ir.VectorType(_ELEMENTS[dtype], width)
        super().__init__(f"Lanes({dtype}, {width})")


def integer_lanes(like: Any) -> Lanes:
    return Lanes(types.uint8 if like.width == BYTE_WIDTH else types.int32, like.width)


@register_model(Run)
class _RunModel(models.PrimitiveModel):
    def __init__(self, manager: Any, run: Run) -> None:
        super().__init__(manager, run, ir.IntType(64))


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, width: int) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first = builder.insert_element(empty, scalar, INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(INT32, width), None))


def call_llvm(
    builder: ir.IRBuilder, name: str, args: Sequence[ir.Value], result: ir.Type | None = None
) -> ir.Value:
    """Call the variant of an LLVM intrinsic that suits the first argument's type."""
    first = args[0].type
    is_vector = isinstance(first, ir.VectorType)
    suffix = f"v{first.count}{first.element.intrinsic_name}" if is_vector else first.intrinsic_name
    kind = ir.FunctionType(result or first, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def common_lanes(*operands: types.Type) -> Lanes | None:
    """The type in which the operands combine, or None if none of them has lanes."""
    like = next((operand for operand in operands if isinstance(operand, Lanes)), None)
    if like is None:
        return None
    dtypes = [o.dtype if isinstance(o, Lanes) else types.unliteral(o) for o in operands]
    if any(isinstance(dtype, types.Float) for dtype in dtypes):
        return Lanes(types.float32, like.width)
    logical = all(dtype == types.boolean for dtype in dtypes)
    return Lanes(types.boolean, like.width) if logical else integer_lanes(like)


def convert(context: Any, builder: ir.IRBuilder, value: ir.Value, old: Any, new: Lanes) -> ir.Value:
    if not isinstance(old, Lanes):
        return broadcast(builder, context.cast(builder, value, old, new.dtype), new.width)
    if old == new:
        return value
    if old.dtype == types.float32:
        return builder.fptosi(value, new.vector)
    if old.dtype == types.boolean:
        value = builder.zext(value, integer_lanes(new).vector)
    return builder.sitofp(value, new.vector) if new.dtype == types.float32 else value


def _define_binary(function: Callable, on_integers: str, on_floats: str = "") -> None:
    """Teach `function` lanes, as a comparison, a minimum or maximum, or a builder method."""
    compares = not on_integers[0].isalpha()

    @type_callable(function)
    def result_type(context: Any) -> Callable:
        def typer(a: Any, b: Any) -> Lanes | None:
            lanes = common_lanes(a, b)
            return Lanes(types.boolean, lanes.width) if lanes and compares else lanes

        return typer

    def lower(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        lanes = common_lanes(*sig.args)
        assert lanes is not None
        a, b = (convert(context, builder, *o, lanes) for o in zip(args, sig.args, strict=True))
        floats = lanes.dtype == types.float32
        unsigned = lanes.dtype == types.uint8
        compare_integers = builder.icmp_unsigned if unsigned else builder.icmp_signed
        compare = builder.fcmp_ordered if floats else compare_integers
        if compares:
            return compare(on_integers, a, b)
        if on_integers in ("min", "max"):
            return builder.select(compare("<" if on_integers == "min" else ">", a, b), a, b)
        if on_integers == "ashr" and unsigned:
            return builder.lshr(a, b)
        return getattr(builder, on_floats if floats else on_integers)(a, b)

    for scalar in (types.Number, types.Boolean):
        lower_builtin(function, Lanes, scalar)(lower)
        lower_builtin(function, scalar, Lanes)(lower)
    lower_builtin(function, Lanes, Lanes)(lower)


_BINARY: list[tuple[Any, ...]] = [
    ((operator.add, operator.iadd), "add", "fadd"),
    ((operator.sub, operator.isub), "sub", "fsub"),
    ((operator.mul, operator.imul), "mul", "fmul"),
    ((operator.truediv,), "floats_only", "fdiv"),
    ((operator.and_, operator.iand), "and_"),
    ((operator.or_, operator.ior), "or_"),
    ((operator.xor,), "xor"),
    ((operator.lshift,), "shl"),
    ((operator.rshift,), "ashr"),
    ((min,), "min"),
    ((max,), "max"),
    ((operator.lt,), "<"),
    ((operator.le,), "<="),
    ((operator.gt,), ">"),
    ((operator.ge,), ">="),
    ((operator.eq,), "=="),
    ((operator.ne,), "!="),
]
for _functions, *_instructions in _BINARY:
    for _function in _functions:
        _define_binary(_function, *_instructions)


@type_callable(operator.neg)
def _type_negation(context: Any) -> Callable:
    return lambda a: common_lanes(a)


@lower_builtin(operator.neg, Lanes)
def _negate(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    return (builder.fneg if sig.return_type.dtype == types.float32 else builder.neg)(args[0])


type_callable(abs)(_type_negation)


@lower_builtin(abs, Lanes)
def _absolute(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    if sig.return_type.dtype == types.float32:
        return call_llvm(builder, "fabs", args)
    return call_llvm(builder, "abs", [args[0], BOOL(0)])


def _define_shift(function: Callable, instruction: str) -> None:
    """A run plus or minus an integer is another run."""

    @type_callable(function)
    def result_type(context: Any) -> Callable:
        def typer(a: Any, b: Any) -> Run | None:
            if isinstance(a, Run) and isinstance(b, types.Integer):
                return a
            commutes = instruction == "add" and isinstance(a, types.Integer)
            return b if commutes and isinstance(b, Run) else None

        return typer

    @lower_builtin(function, Run, types.Integer)
    @lower_builtin(function, types.Integer, Run)
    def lower(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        a, b = (
            value if isinstance(kind, Run) else context.cast(builder, value, kind, types.int64)
            for value, kind in zip(args, sig.args, strict=True)
        )
        return getattr(builder, instruction)(a, b)


_define_shift(operator.add, "add")
_define_shift(operator.sub, "sub")


def _loaded(buffer: Any, index: Any) -> Lanes | None:
    if isinstance(buffer, types.CPointer) and isinstance(index, Run | Lanes):
        return (
            Lanes(types.float32, index.width)
            if buffer.dtype == types.float32
            else integer_lanes(index)
        )
    return None


@infer_global(operator.getitem)
class _Load(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        lanes = _loaded(*args)
        return signature(lanes, *args) if lanes else None


@infer_global(operator.setitem)
class _Store(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        return signature(types.void, *args) if _loaded(*args[:2]) else None


def vector_address(builder: ir.IRBuilder, pointer: ir.Value, first: ir.Value, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [first]), kind.as_pointer())


def _widen(builder: ir.IRBuilder, stored: ir.Value, sig: Any) -> ir.Value:
    lanes, dtype = sig.return_type, sig.args[0].dtype
    if dtype == lanes.dtype:
        return stored
    return (builder.sext if dtype.signed else builder.zext)(stored, lanes.vector)


def _stored_vector(context: Any, sig: Any) -> ir.VectorType:
    return ir.VectorType(context.get_data_type(sig.args[0].dtype), sig.args[1].width)


@lower_builtin(operator.getitem, types.CPointer, Run)
def _load(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    kind = _stored_vector(context, sig)
    return _widen(
        builder, builder.load(vector_address(builder, args[0], args[1], kind), align=1), sig
    )


@lower_builtin(operator.getitem, types.CPointer, Lanes)
def _gather(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    pointer, indices = args
    stored = ir.Constant(_stored_vector(context, sig), ir.Undefined)
    for lane in map(INT32, range(sig.args[1].width)):
        value = builder.load(builder.gep(pointer, [builder.extract_element(indices, lane)]))
        stored = builder.insert_element(stored, value, lane)
    return _widen(builder, stored, sig)


@lower_builtin(operator.setitem, types.CPointer, Run, types.Any)
def _store(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    pointer, first, value = args
    lanes, kind = _loaded(*sig.args[:2]), _stored_vector(context, sig)
    assert lanes is not None
    value = convert(context, builder, value, sig.args[2], lanes)
    if kind != lanes.vector:
        value = builder.trunc(value, kind)
    builder.store(value, vector_address(builder, pointer, first, kind), align=1)
    return context.get_dummy_value()


@lower_builtin(operator.setitem, types.CPointer, Lanes, Lanes)
def _scatter(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    pointer, indices, values = args
    for lane in map(INT32, range(sig.args[1].width)):
        address = builder.gep(pointer, [builder.extract_element(indices, lane)])
        builder.store(builder.extract_element(values, lane), address)
    return context.get_dummy_value()
