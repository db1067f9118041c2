"""The Numba types that stages compute with.

A stage is written for one index, and its numbers are `INT`s and `FLOAT`s. These stay at 32 bits.
Numba's own grow to 64 at the first sum with a constant, which a GPU does far more slowly.

The CPU may pass an `IndexRange` instead. Then `pointer[index]` loads `Lanes`, operators work lane
by lane, and a store writes every lane. Such a stage chooses with `ops.where` instead of `if`.
A single number is simply `Lanes` of width 1, so both get their meaning from the same code.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

#: What one AVX-512 register holds. LLVM splits vectors where registers are narrower.
WIDTH = 16
#: The filter bank keeps ten sums in registers: two registers each with AVX-512, otherwise one.
FILTER_WIDTH = 32 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 8
BOOL = ir.IntType(1)
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
FLOAT32 = ir.FloatType()
_ELEMENTS = {types.boolean: BOOL, types.int32: INT32, types.float32: FLOAT32}
_SINGLES = {types.int32: "INT", types.float32: "FLOAT"}


def vector_of(element: ir.Type, width: int) -> ir.Type:
    return ir.VectorType(element, width) if width > 1 else element


class PointerType(types.Type):
    """The first element of a flat array."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        self.element = FLOAT32 if dtype == types.float32 else ir.IntType(dtype.bitwidth)
        super().__init__(f"Pointer({dtype})")


class IndexRange(types.Type):
    """`width` consecutive indices, held as the first."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"IndexRange({width})")


class Lanes(types.Type):
    """`width` values that are all bool, all int32 or all float32."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Lanes({dtype}, {width})" if width > 1 else _SINGLES[dtype])

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        """A variable may start as a constant and become lanes in a loop."""
        return common_type(self, other) if is_number(other) else None


INT = Lanes(types.int32, 1)
FLOAT = Lanes(types.float32, 1)


def _define_model(kind: type, llvm_type: Callable[[Any], ir.Type]) -> None:
    register_model(kind)(lambda manager, own: models.PrimitiveModel(manager, own, llvm_type(own)))


def is_number(kind: types.Type) -> bool:
    return isinstance(kind, Lanes | types.Boolean | types.Integer | types.Float)


def width_of(*kinds: types.Type) -> int:
    return max(getattr(kind, "width", 1) for kind in kinds)


def dtype_of(kind: types.Type) -> types.Type:
    """What a number counts as beside lanes: Numba's own integers, such as constants, are int32."""
    if isinstance(kind, Lanes):
        return kind.dtype
    if kind == types.float64:
        raise TypingError("stages have no float64; write the constant as np.float32")
    return types.int32 if isinstance(kind, types.Integer) else types.unliteral(kind)


def number_type(dtype: types.Type, width: int) -> types.Type:
    """A single bool needs no type of ours."""
    return Lanes(dtype, width) if width > 1 or dtype in _SINGLES else dtype


def llvm_type(kind: types.Type) -> ir.Type:
    return vector_of(_ELEMENTS[dtype_of(kind)], width_of(kind))


def common_type(*kinds: types.Type) -> types.Type:
    """The type in which numbers combine: float32 before int32 before bool."""
    dtype = max(map(dtype_of, kinds), key=list(_ELEMENTS).index)
    return number_type(dtype, width_of(*kinds))


_define_model(PointerType, lambda pointer: pointer.element.as_pointer())
_define_model(IndexRange, lambda indices: INT64)
_define_model(Lanes, llvm_type)


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, width: int) -> ir.Value:
    if width == 1:
        return scalar
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first = builder.insert_element(empty, scalar, INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(INT32, width), None))


def resize_integer(builder: ir.IRBuilder, value: ir.Value, new: ir.Type, signed: bool) -> ir.Value:
    old_bits, new_bits = (getattr(kind, "element", kind).width for kind in (value.type, new))
    if old_bits > new_bits:
        return builder.trunc(value, new)
    return (builder.sext if signed else builder.zext)(value, new)


def convert(builder: ir.IRBuilder, value: ir.Value, old: types.Type, new: types.Type) -> ir.Value:
    """Change a number's dtype as C would, and repeat a single one in every lane."""
    if isinstance(old, types.Integer):
        value = resize_integer(builder, value, INT32, old.signed)
    source, target = dtype_of(old), dtype_of(new)
    converted = vector_of(_ELEMENTS[target], width_of(old))
    if source == types.boolean and target != source:
        value = (builder.zext if target == types.int32 else builder.uitofp)(value, converted)
    elif target != source:
        value = (builder.fptosi if target == types.int32 else builder.sitofp)(value, converted)
    return value if width_of(old) > 1 else broadcast(builder, value, width_of(new))


def converting(kinds: Sequence[types.Type], working: types.Type, emit: Callable) -> Callable:
    """`emit` for operands of these kinds, which it gets in the `working` type."""

    def converted(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        operands = zip(values, kinds, strict=True)
        return emit(builder, *(convert(builder, value, kind, working) for value, kind in operands))

    return converted


@lower_cast(types.Boolean, Lanes)
@lower_cast(types.Number, Lanes)
@lower_cast(Lanes, Lanes)
def _cast(context: Any, builder: ir.IRBuilder, old: Any, new: Any, value: ir.Value) -> ir.Value:
    return convert(builder, value, old, new)


def targets_cuda(builder: ir.IRBuilder) -> bool:
    return builder.module.triple.startswith("nvptx")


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


#: Given the arguments' types, a definition returns the result's type and a function of
#: (builder, *values) that emits it; or None, if it does not take such arguments.
Definition = Callable[..., tuple[types.Type, Callable[..., ir.Value | None]] | None]


def _lowering(define: Definition) -> Callable:
    def lower(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        definition = define(*sig.args)
        assert definition is not None
        result = definition[1](builder, *args)
        return context.get_dummy_value() if sig.return_type == types.void else result

    return lower


def operation(define: Definition) -> Any:
    """Make a function for stages of a definition."""

    @functools.wraps(define)
    def typer(context: Any, *kinds: types.Type) -> Any:
        definition = define(*kinds)
        return definition and (signature(definition[0], *kinds), _lowering(define))

    # Numba reads the parameters, and expects its context to be the first.
    own = inspect.signature(define)
    first = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    typer.__signature__ = own.replace(parameters=[first, *own.parameters.values()])  # type: ignore[attr-defined]
    return intrinsic(prefer_literal=True)(typer)


def extend(function: Callable, define: Definition, *patterns: tuple[type, ...]) -> None:
    """Teach an operator or a builtin a definition, for arguments that fit one of the patterns."""

    def fits(kinds: Sequence[types.Type], pattern: tuple[type, ...]) -> bool:
        return len(kinds) == len(pattern) and all(map(isinstance, kinds, pattern))

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, kinds: Any, keywords: Any) -> Any:
            definition = any(fits(kinds, pattern) for pattern in patterns) and define(*kinds)
            return signature(definition[0], *kinds) if definition else None

    for pattern in patterns:
        lower_builtin(function, *pattern)(_lowering(define))
