"""Every operator of stages against plain Python: for each dtype, at each width, and on CUDA."""

import functools
import itertools
import math

import numpy as np
import pytest
from numba.core.errors import TypingError

from mat_gpu.batches import run_batch, run_on_maps
from mat_kernels.compiler import bits, ops, powers
from mat_kernels.compiler.stage import stage
from mat_kernels.grid import make_grid, position
from tests.executor.worker import on_executor

F = np.float32
VALUES = {
    "int": [-40000, -129, -3, -1, 0, 1, 2, 7, 31, 255, 256, 32768],
    "float": [*map(F, [-math.inf, -2.5, -1, -0.0, 0, 1e-30, 0.1, 1, 3, 7e4, math.inf, math.nan])],
    "bool": [False, True] * 6,
}
ANY = ["a + b", "a - b", "a * b", "a + 3", "3 - a", "a * F(1.5)", "min(a, b)", "max(a, b)"]
ANY += [f"a {symbol} b" for symbol in ("<", "<=", "==", "!=", ">=", ">")]
ANY += [
    "a != a",
    "2 < a",
    "max(a + 0, 1)",
    "where(a < b, a, b)",
    "where(a == 1, 5, b)",
    "to_float(a)",
]
WHOLE = ["a & b", "a | b", "a ^ b", "a & 6", "to_int(a)", "a << 3", "a >> 2", "a >> (b & 31)"]
SIGNED = ["-a", "abs(a)"]
EXPRESSIONS = {
    ("int", "int"): [
        *ANY,
        *WHOLE,
        *SIGNED,
        *("~a", "quotient(abs(a), abs(b) + 1)", "count_bits(a)", "without_lowest(a)"),
        *("lowest_bit(a | 1 << 30)", "funnel_shift(a, b, 5)", "wrapping_multiply(a, 0x7654321)"),
    ],
    ("float", "float"): [
        *ANY,
        *SIGNED,
        "a / b",
        "F(1) / a",
        "sqrt(abs(a))",
        "float_bits(a)",
        "saturate(a)",
    ],
    ("int", "float"): [*ANY, "a / b", "to_int(where(abs(b) < F(1e5), b, F(0)))"],
    ("float", "int"): [*ANY, "a / b"],
    ("bool", "bool"): [*ANY, *WHOLE],
    ("bool", "int"): [*ANY, *WHOLE],
    ("float", "bool"): ANY,
}


def as_int32(value):
    return (value + 2**31) % 2**32 - 2**31


IN_PYTHON = {
    "F": F,
    "where": lambda condition, a, b: a if condition else b,
    "to_float": F,
    "to_int": int,
    "quotient": lambda a, b: a // b,
    "sqrt": np.sqrt,
    "saturate": lambda a: min(a, 1) if a > 0 else 0,
    "count_bits": lambda a: bin(a % 2**32).count("1"),
    "without_lowest": lambda a: a & (a - 1),
    "lowest_bit": lambda a: (a & -a).bit_length() - 1,
    "funnel_shift": lambda high, low, places: as_int32((high << 32 | low % 2**32) >> places),
    "wrapping_multiply": lambda a, b: as_int32(a * b),
    "float_bits": lambda a: int(a.view(np.int32)),
}


def stage_of(lines, width):
    """A stage of (_, x, grid, p, q, out) with these statements."""
    names = vars(ops) | vars(bits) | {"F": F, "__name__": __name__, "power": powers.power}
    exec("def generated(_, x, grid, p, q, out):\n    " + "\n    ".join(lines), names)
    return stage(names["generated"], lanes=width)


def run(lines, width, p, q, rows=1, dtype=np.float32, device="cpu"):
    def job(program, p, q):
        out = program.image(dtype, rows)
        program.for_each_pixel(stage_of(lines, width), p, q, out)
        return out

    return run_on_maps(job, [p[None], q[None]], device)[0][:, 0]


def check_expressions(kinds, width, device):
    pairs = [*itertools.product(*(VALUES[kind] for kind in kinds))] * 2  # a multiple of any width
    columns = zip(*pairs, strict=True)
    p, q = (
        np.array(c, F if k == "float" else np.int32) for c, k in zip(columns, kinds, strict=True)
    )
    a, b = ("[x] != 0" if kind == "bool" else "[x]" for kind in kinds)
    lines = [f"a = p{a}", f"b = q{b}"]
    for k, expression in enumerate(EXPRESSIONS[kinds]):
        # Both halves of an integer, so that all its bits survive as floats.
        lines += [f"value = {expression}", f"out[{2 * k} * grid.width + x] = value"]
        if "float" not in kinds:
            lines += [f"out[{2 * k + 1} * grid.width + x] = to_int(value) & 65535"]
    found = run(lines, width, p, q, 2 * len(EXPRESSIONS[kinds]), device=device)
    for k, expression in enumerate(EXPRESSIONS[kinds]):
        with np.errstate(all="ignore"):
            expected = [eval(expression, IN_PYTHON | {"a": a, "b": b}) for a, b in pairs]
        np.testing.assert_array_equal(found[2 * k], np.array(expected, F), expression)
        if "float" not in kinds:
            assert found[2 * k + 1].tolist() == [int(value) & 65535 for value in expected], (
                expression
            )


@pytest.mark.parametrize("kinds", EXPRESSIONS, ids="-".join)
def test_operators_equal_pythons_at_every_width(kinds):
    for width in (1, 8, 16, 32):
        check_expressions(kinds, width, "cpu")


@pytest.mark.cuda_exec
@pytest.mark.parametrize("kinds", EXPRESSIONS, ids="-".join)
@on_executor
def test_operators_equal_pythons_on_cuda(kinds):
    check_expressions(kinds, 1, "cuda")


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "int32"])
@pytest.mark.parametrize("width", [1, 16, 32])
def test_loads_widen_and_stores_cut(dtype, width):
    limits = np.iinfo(dtype)
    values = np.random.default_rng(0).integers(limits.min, limits.max, 64, dtype)
    order = np.random.default_rng(0).permutation(64).astype(np.int32)
    lines = ["out[x] = (p[x] >> 1) + 200 > 255", "out[64 + x] = (p[q[x]] >> 1) + 200"]
    lines += ["out[128 + q[x]] = p[x]"]
    compared, gathered, scattered = run(lines, width, values, order, 3, dtype)
    np.testing.assert_array_equal(compared, (values.astype(int) >> 1) + 200 > 255)
    np.testing.assert_array_equal(gathered, ((values[order].astype(int) >> 1) + 200).astype(dtype))
    np.testing.assert_array_equal(scattered[order], values)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("out[x] = p[x] / 2", "use to_float"),
        ("out[x] = p[x] // 2", "use quotient"),
        ("out[x] = p[x] * 0.5", "np.float32"),
        ("out[x] = q[x] & 1", "float_bits"),
        ("out[x] = 1 if p[x] > 0 else 2", "use where"),
        ("out[x] = p[x] > 0 and q[x] > 0", "use where"),
    ],
)
def test_what_lanes_cannot_do_is_explained(line, advice):
    with pytest.raises(TypingError, match=advice):
        run([line], 16, np.zeros(16, np.int32), np.zeros(16, F))


def test_ranges_count_as_pythons():
    starts, stops = np.array([*itertools.product(range(-3, 5), repeat=2)], np.int32).T
    loops = ["range(q[x])", "range(p[x], q[x])", "range(p[x], q[x], 3)", "range(-2, q[x], 2)"]
    lines = []
    for row, loop in enumerate(loops):
        lines += [
            "total = 0",
            f"for k in {loop}: total = 3 * total + k + 9",
            f"out[{64 * row} + x] = total",
        ]
    for found, loop in zip(run(lines, 1, starts, stops, len(loops)), loops, strict=True):
        counted = [eval(loop, {"p": starts, "q": stops, "x": x}) for x in range(64)]
        assert found.tolist() == [
            functools.reduce(lambda t, k: 3 * t + k + 9, c, 0) for c in counted
        ]


@pytest.mark.parametrize("width", [1, 16])
def test_powers_are_as_close_as_they_claim(width):
    bases = np.geomspace(1e-20, 1e20, 4096).astype(F)
    exponents = np.resize([0.5, 0.8, 1.5], 4096).astype(F)
    [found] = run(["out[x] = power(p[x], q[x])"], width, bases, exponents)
    exact = bases.astype(float) ** exponents
    assert (abs(found / exact - 1) <= 2e-7 * np.maximum(abs(np.log2(exact)), 1)).all()


@stage(lanes=16)
def locate(y, x, grid, columns, out):
    """Counts the positions that come out wrong."""
    k = y * 16 + x
    found = position(grid, grid.origin + y * grid.stride + columns[x])
    out[k] = (found[0] != y) | (found[1] != columns[x])


@pytest.mark.parametrize("shape", [(16384, 16), (16384, 6103), (6103, 16384), (9999, 9999)])
def test_positions_are_exact_up_to_the_largest_images(shape):
    def job(program, columns):
        out = program.empty((shape[0], 16), bool)
        program.for_each_cell(locate, shape[0], 16, columns, out)
        return out

    grid = make_grid(*shape)
    columns = np.r_[0:6, grid.stride // 2 + np.arange(-2, 2), grid.stride + np.arange(-6, 0)]
    assert not run_batch(job, [columns.astype(np.int32)], (), grid, "cpu")[0].any()
