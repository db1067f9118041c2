"""The outlines of SVG's shapes, as lines and circular arcs."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import svgelements as svg

from mat_gpu.contours.paths import FLATNESS, MAX_COORDINATE, Paths, as_rows, offsets_of, run_indices

SHAPES = ("path", "line", "polyline", "polygon", "rect", "circle", "ellipse")
_LENGTH = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?(px|pt|pc|mm|cm|in|em|%)?")
MAX_CURVES = 500_000
_MOST_HALVINGS = 7


class Curve(NamedTuple):
    """A cubic Bezier curve or, if `sweep` is a number, a line or a circular arc."""

    start: complex
    first: complex
    second: complex
    end: complex
    sweep: float
    opens: bool


def length(element: Element, name: str, whole: float, default: float = 0) -> float:
    """An attribute in pixels, at 96 to the inch. Percentages are of `whole`."""
    text = element.get(name, "").strip()
    if text in ("", "auto"):
        return default
    if not _LENGTH.fullmatch(text):
        raise ValueError(f"{name}={text[:40]!r} is not a length")
    return svg.Length(text).value(ppi=96, relative_length=float(whole), font_size=16)


def _path_data(element: Element, view: tuple[float, float]) -> str:
    def across(name: str, default: float = 0) -> float:
        return length(element, name, view[0], default)

    def down(name: str, default: float = 0) -> float:
        return length(element, name, view[1], default)

    if element.tag == "path":
        return element.get("d", "").replace("none", "")
    if element.tag == "line":
        return f"M{across('x1')},{down('y1')} {across('x2')},{down('y2')}"
    if element.tag in ("polyline", "polygon"):
        points = element.get("points", "").strip()
        return points and f"M{points}{'Z' * (element.tag == 'polygon')}"
    rx, ry = across("rx", down("ry")), down("ry", across("rx"))
    if element.tag == "rect":
        x, y, w, h = across("x"), down("y"), across("width"), down("height")
        rx, ry = min(rx, w / 2), min(ry, h / 2)
        rx, ry = (rx, ry) if min(rx, ry) > 0 else (0, 0)
        arc = f"A{rx},{ry} 0 0 1 "
        return (
            f"M{x + rx},{y}H{x + w - rx}{arc}{x + w},{y + ry}V{y + h - ry}{arc}{x + w - rx},{y + h}"
            f"H{x + rx}{arc}{x},{y + h - ry}V{y + ry}{arc}{x + rx},{y}Z"
        ) * (min(w, h) > 0)
    if element.tag == "circle":
        rx = ry = length(element, "r", math.hypot(*view) / math.sqrt(2))
    x, y, arc = across("cx"), down("cy"), f"A{rx},{ry} 0 0 1 "
    corners = ((x, y + ry), (x - rx, y), (x, y - ry), (x + rx, y))
    return (f"M{x + rx},{y}" + "".join(f"{arc}{u},{v}" for u, v in corners)) * (min(rx, ry) > 0)


class _BoundedPath(svg.Path):
    def append(self, part: svg.PathSegment) -> None:
        if len(self) > MAX_CURVES:
            raise MemoryError
        super().append(part)

    def closed(self, relative: bool = False) -> None:
        # A fresh subpath, or each further Z would search all the way back for its start.
        super().closed(relative)
        self.move(self.current_point)


def _parse(data: str) -> svg.Path:
    path, lexer = _BoundedPath(), svg.SVGLexicalParser()
    try:
        lexer.parse(path, data)
        # Left to itself, the parser stops at the first oddity without a word.
        sound = lexer.pos == len(data) and (not path or isinstance(path[0], svg.Move))
    except MemoryError:
        raise ValueError("it has too many segments; simplify the drawing") from None
    except (ArithmeticError, AttributeError, TypeError, ValueError):
        sound = False
    if not sound:
        raise ValueError(f"its coordinates break off near {data[max(lexer.pos - 20, 0) :][:40]!r}")
    return path


def curves_of(element: Element, view: tuple[float, float], m: svg.Matrix) -> list[Curve]:
    """The shape's outline, moved by the matrix."""
    # The matrix as z -> same * z + mirrored * conj(z). With either term alone, circles stay round.
    same, mirrored = complex(m.a + m.d, m.b - m.c) / 2, complex(m.a - m.d, m.b + m.c) / 2
    keeps_circles = min(abs(same), abs(mirrored)) <= 1e-6 * max(abs(same), abs(mirrored))
    curves: list[Curve] = []
    opens = True

    def add(points: Sequence, sweep: float) -> None:
        nonlocal opens
        given = [complex(point.x, point.y) for point in points]
        z = [same * p + mirrored * p.conjugate() + complex(m.e, m.f) for p in given]
        curves.append(Curve(z[0], z[1], z[-2], z[-1], sweep, opens))
        opens = False

    for part in _parse(_path_data(element, view)):
        if isinstance(part, svg.Move):
            opens = True
        elif isinstance(part, svg.CubicBezier):
            add(list(part), math.nan)
        elif isinstance(part, svg.QuadraticBezier):
            handles = [(end + part.control * 2) * (1 / 3) for end in (part.start, part.end)]
            add([part.start, *handles, part.end], math.nan)
        elif not (isinstance(part, svg.Arc) and 0 < abs(part.sweep) < math.tau):
            add([part.start, part.end], 0)
        elif keeps_circles and math.isclose(part.rx, part.ry, rel_tol=1e-6):
            add([part.start, part.end], math.degrees(part.sweep) * np.sign(m.determinant))
        else:
            for cubic in part.as_cubic_curves():
                add(list(cubic), math.nan)
    return curves


def closed(curves: list[Curve]) -> list[Curve]:
    """With a line from each subpath's end to its start, as a fill has."""
    result: list[Curve] = []
    for curve, following in zip(curves, [*curves[1:], None], strict=False):
        result.append(curve)
        if curve.opens:
            start = curve.start
        if following is None or following.opens:
            result.append(Curve(curve.end, curve.end, start, start, 0, False))
    return result


def _bezier(control: np.ndarray, t: np.ndarray) -> np.ndarray:
    a, b, c, d = control.T
    return a * (1 - t) ** 3 + 3 * (b * (1 - t) + c * t) * t * (1 - t) + d * t**3


def _fit_arcs(control: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Arcs through the ends and middles of equal parts: their curves, ends, sweeps and errors."""
    curve, k = run_indices(counts)
    start, early, middle, late, end = (
        _bezier(control[curve], (k + t) / counts[curve]) for t in (0, 0.25, 0.5, 0.75, 1)
    )

    def half_sweep(point: np.ndarray) -> np.ndarray:
        return np.angle((end - point) * (point - start).conj())

    # All points of an arc see its ends at one angle; a change of angle gives the distance from it.
    half, errors = half_sweep(middle), np.zeros(len(curve))
    for point in (early, late):
        lever = np.abs((end - point) * (point - start)) / np.maximum(np.abs(end - start), 1e-9)
        errors = np.maximum(errors, np.abs(half_sweep(point) - half) * lever)
    cusp = np.abs(half) > np.pi / 3
    errors = np.where(cusp, np.abs(middle - start) + np.abs(end - middle), errors)
    sweeps = np.where(cusp | (np.abs(half) < 1e-7), 0, np.degrees(2 * half))
    return curve, start, end, sweeps, errors


def as_paths(shapes: Sequence[list[Curve]], page: tuple[int, int]) -> tuple[Paths, np.ndarray]:
    """Lines and arcs, and the shape that each belongs to."""
    table = np.array([curve for shape in shapes for curve in shape], complex).reshape(-1, 6)
    if not (np.abs(table[:, :4]) <= MAX_COORDINATE).all():
        raise ValueError(f"a coordinate is infinite or beyond {MAX_COORDINATE:,.0f} pixels")
    owner = np.repeat(np.arange(len(shapes)), [len(shape) for shape in shapes])
    control, sweeps, opens = table[:, :4], table[:, 4].real, table[:, 5] != 0
    # Steps of no length, such as a Z at the start point, go unless they are all of their contour.
    contour, moves = np.cumsum(opens) - 1, np.abs(control - control[:, :1]).max(axis=1) > 1e-9
    kept = moves | (opens & (np.bincount(contour, moves) == 0)[contour])
    control, sweeps, contour, owner = control[kept], sweeps[kept], contour[kept], owner[kept]
    # A small page is likely to be enlarged.
    tolerance = FLATNESS * min(1, max(page) / 500)
    counts, rough = np.ones(len(control), int), np.flatnonzero(np.isnan(sweeps))
    for _ in range(_MOST_HALVINGS):
        curve, *_, errors = _fit_arcs(control[rough], counts[rough])
        rough = rough[np.unique(curve[errors > tolerance])]
        counts[rough] *= 2
        if counts.sum() > len(counts) + 2_000_000:
            raise ValueError("its curves are too intricate; simplify the drawing")
    curve, starts, ends, fitted, _ = _fit_arcs(control, counts)
    sweeps = np.where(np.isnan(sweeps[curve]), fitted, sweeps[curve])
    offsets = offsets_of(np.diff(contour[curve], prepend=-1) > 0)
    return Paths(as_rows(starts, ends), sweeps, offsets, page), owner[curve]
