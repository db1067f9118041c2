"""The contours that an SVG file shows."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mat_gpu.contours.layout import resized
from mat_gpu.contours.paths import Paths, as_xy, joined
from mat_gpu.contours.svg.document import load_document
from mat_gpu.contours.svg.outlines import as_paths
from mat_gpu.contours.svg.regions import Region, regions_of
from mat_gpu.contours.svg.scene import Scene, Shape
from mat_gpu.contours.svg.writer import FORMAT_VERSION
from mat_gpu.contours.tracing import trace_paths

#: A fill is a brush stroke if its mean width is under this share of the page's longer side, and
#: it is this many times as long as wide.
_BRUSH_WIDTH, _BRUSH_LENGTH = 0.01, 8
#: Brush strokes are traced on a raster with about this longer side.
_BRUSH_RASTER = 1600
_MAX_FILLS, _MAX_COMPARISONS = 20_000, 2e9


def _is_backdrop(region: Region, page: tuple[int, int]) -> bool:
    """Whether a shape is merely the paper."""
    size, shape = np.array(page[::-1]), region.shape
    covers = (region.low < 0.5).all() and (region.high > size - 1.5).all()
    is_plain = shape.stroke in (None, shape.fill)
    return bool(covers and is_plain and region.area > 0.99 * np.prod(region.high - region.low))


def _is_brush_stroke(region: Region, page: tuple[int, int]) -> bool:
    length = region.perimeter / 2
    width = region.area / max(length, 1e-9)
    return 0 < width < min(_BRUSH_WIDTH * max(page), length / _BRUSH_LENGTH)


def _sort_fills(fills: list[Region], scene: Scene) -> tuple[set[Shape], list[Region]]:
    """The filled shapes that have no outline of their own, and the brush strokes among them."""
    page, paper, plain, brushes = scene.page, "#ffffff", set(), []
    tinted = np.full((len(fills), 4), np.nan)
    colours = {shape.stroke for shape in scene.shapes}
    colours |= {region.shape.fill for region in fills if region.shape.stroke is None}

    def is_ink(stroke: str | None) -> bool:
        """White lines are ink where they are all there is, or may lie on a photo."""
        return stroke is not None and (
            stroke != paper or colours <= {paper, None} or "pictures" in scene.passed_over
        )

    for k, region in enumerate(fills):
        shape, box = region.shape, np.concatenate([-region.low, region.high])
        if _is_backdrop(region, page):
            paper = shape.fill or paper
            plain.add(shape)
        elif region.is_flat:
            if shape.stroke is None:
                plain.add(shape)
        elif shape.fill == paper:
            # White on white shows nothing, but it does as a hole in a darker shape.
            if not is_ink(shape.stroke) and not (tinted[:k] >= box).all(axis=1).any():
                plain.add(shape)
        elif shape.stroke in (None, shape.fill) and _is_brush_stroke(region, page):
            brushes.append(region)
        else:
            tinted[k] = box
    plain |= {region.shape for region in brushes}
    for shape in scene.shapes:
        if shape.stroke and not is_ink(shape.stroke) and shape not in plain:
            ends = as_xy(np.array([(curve.start, curve.end) for curve in shape.curves]).ravel())
            overlap = tinted >= np.concatenate([-ends.max(axis=0), ends.min(axis=0)])
            if not overlap.all(axis=1).any():
                raise ValueError(
                    f"it has a line in the paper's colour, {paper}, which could be ink or an "
                    "eraser; recolour or delete it, or export the drawing as PNG"
                )
    return plain, brushes


def _visibility(scene: Scene, fills: list[Region]) -> Callable | None:
    """A test of points, each with its shape's place in the scene; None if all of them show."""
    place = {shape: k for k, shape in enumerate(scene.shapes)}
    covers = [r for r in fills if r.shape.opaque and place[r.shape] > 0]
    clipped: dict[int, tuple[list[Region], list[int]]] = {}
    for shape in scene.shapes:
        for clip in shape.clips:
            if id(clip) not in clipped:
                clipped[id(clip)] = regions_of(clip, scene.page), []
            clipped[id(clip)][1].append(place[shape])
    comparisons = 0.0

    def within(clip: list[Shape], points: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(points), bool)
        for region in clipped[id(clip)][0]:
            inside |= region.surrounds(points).any(axis=0)
        return inside

    def shows(points: np.ndarray, owner: np.ndarray) -> np.ndarray:
        nonlocal comparisons
        order = np.argsort(points.imag)
        points, owner, shown = points[order], owner[order], np.ones(len(points), bool)
        x, y = points.real.copy(), points.imag.copy()
        comparisons += len(points) * (len(covers) / 10 + sum(len(c[0]) for c in clipped.values()))
        if comparisons > _MAX_COMPARISONS:
            raise ValueError("too many of its shapes overlap; export the drawing as PNG")
        for clip in {id(c): c for shape in scene.shapes for c in shape.clips}.values():
            members = clipped[id(clip)][1]  # a clip applies to a run of shapes
            near = np.flatnonzero((owner >= members[0]) & (owner <= members[-1]))
            shown[near] &= within(clip, points[near])
        for cover in covers:
            band = slice(*np.searchsorted(y, (cover.low[1], cover.high[1])))
            behind = (owner[band] < place[cover.shape]) & (x[band] > cover.low[0])
            near = band.start + np.flatnonzero(behind & (x[band] < cover.high[0]))
            if len(near):
                hidden = cover.surrounds(points[near]).all(axis=0)
                for clip in cover.shape.clips:
                    hidden &= within(clip, points[near])
                shown[near[hidden]] = False
        return shown[np.argsort(order)]

    return shows if covers or clipped else None


def _centre_lines(brushes: list[Region], scene: Scene, shows: Callable | None) -> Paths:
    """Brush strokes, and strokes that an editor has expanded, are thin fills."""
    scale = max(1, round(_BRUSH_RASTER / max(scene.page)))
    place = {shape: k for k, shape in enumerate(scene.shapes)}
    painter = np.full(np.multiply(scene.page, scale), -1, np.int32)
    area = sum(np.prod(np.minimum(r.high - r.low, scene.page[::-1])) for r in brushes)
    if area * scale**2 > _MAX_COMPARISONS / 2:
        raise ValueError("it has too many long brush strokes; export the drawing as PNG")
    for region in brushes:
        corners = np.floor((np.array([region.low, region.high]) + 0.5) * scale)
        corners[1] += 1
        (left, top), (right, bottom) = corners.clip(0, painter.shape[::-1]).astype(int)
        x = (np.arange(left, right) + 0.5) / scale - 0.5
        for start in range(top, bottom, 256):
            rows = painter[start : min(start + 256, bottom), left:right]
            y = (np.arange(start, start + len(rows)) + 0.5) / scale - 0.5
            inside = region.contains((x + 1j * y[:, None]).ravel())
            rows[inside.reshape(rows.shape)] = place[region.shape]
    ink = painter >= 0
    if shows is not None:
        y, x = (np.array(np.nonzero(ink)) + 0.5) / scale - 0.5
        ink[painter >= 0] = shows(x + 1j * y, painter[ink])
    return resized(trace_paths(ink), scene.page, "keep")


def read_svg(path: Path) -> Paths:
    root = load_document(path)
    version = root.get("data-mat-gpu-version")
    if version not in (None, str(FORMAT_VERSION)):
        raise ValueError(f"it has format version {version[:9]}; upgrade mat_gpu to read it")
    scene = Scene(root)
    filled = [shape for shape in scene.shapes if shape.fill]
    if len(filled) > _MAX_FILLS:
        raise ValueError(f"it has over {_MAX_FILLS:,} filled shapes; export the drawing as PNG")
    fills = regions_of(filled, scene.page)
    plain, brushes = _sort_fills(fills, scene)
    drawing, owner = as_paths([[] if s in plain else s.curves for s in scene.shapes], scene.page)
    shows = _visibility(scene, fills)
    if shows is not None:
        drawing = drawing.take(drawing.spans_where(lambda p, segment: shows(p, owner[segment])))
    if brushes:
        drawing = joined(drawing, _centre_lines(brushes, scene, shows))
    if not len(drawing) and scene.passed_over:
        raise ValueError(
            f"it has no lines, only {' and '.join(sorted(scene.passed_over))}; "
            "convert them to paths, or export the drawing as PNG"
        )
    if not len(drawing) and sum(not _is_backdrop(region, scene.page) for region in fills):
        raise ValueError("its shapes are hidden, or white on white; give them a stroke")
    zoom = float(root.get("data-zoom", 1)) if version else 1
    return dataclasses.replace(drawing, name=path.stem, photo=root.get("data-photo", ""), zoom=zoom)
