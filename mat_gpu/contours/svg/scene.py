"""The shapes that an SVG document shows, from back to front, in the page's pixels."""

import dataclasses
import math
import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

import svgelements as svg

from mat_gpu.contours.svg.document import MAX_ELEMENTS, RESAVE
from mat_gpu.contours.svg.outlines import MAX_CURVES, SHAPES, Curve, closed, curves_of, length
from mat_gpu.limits import check_size

_MAX_DEPTH, _MAX_TEXT = 100, 1 << 26
_INHERITED = {
    **{"fill": "black", "fill-opacity": "1", "fill-rule": "nonzero", "clip-rule": "nonzero"},
    **{"stroke": "none", "stroke-opacity": "1", "stroke-width": "1"},
    **{"color": "black", "visibility": "visible"},
}
_TRANSFORMS = re.compile(
    r"none|([\s,]*(matrix|rotate|(translate|scale|skew)[XY]?)\s*\((deg|px|[-+\d\s.,eE])+\))*[\s,]*"
)


@dataclasses.dataclass(frozen=True, eq=False)
class Shape:
    curves: list[Curve]
    stroke: str | None
    fill: str | None
    #: Whether the fill hides what lies behind it.
    opaque: bool
    even_odd: bool
    #: The shape shows only inside some shape of each of these lists.
    clips: tuple[list["Shape"], ...]


class _Context(NamedTuple):
    matrix: svg.Matrix
    #: The width and height that percentages refer to.
    view: tuple[float, float]
    style: dict[str, str]
    opacity: float = 1
    clips: tuple[list[Shape], ...] = ()
    depth: int = 0
    in_clip: bool = False


def _amount(text: str) -> float:
    return 1 if text == "inherit" else svg.Length(text).amount / (100 if "%" in text else 1)


def _paint(style: dict[str, str], kind: str) -> str | None:
    """A colour in one spelling, a gradient's address, or None if nothing shows."""
    paint = style[kind].lower()
    paint = style["color"].lower() if paint == "currentcolor" else paint
    if paint in ("none", "transparent") or _amount(style[f"{kind}-opacity"]) <= 0:
        return None
    if paint.startswith("url("):
        return paint
    colour = svg.Color(re.sub(r"\.\d+(?=\s*,)", "", paint))  # it takes only whole numbers
    return colour.hex if colour.alpha else None


def _transform(element: Element) -> svg.Matrix:
    text = element.get("transform", "").strip()
    if not _TRANSFORMS.fullmatch(text):
        raise ValueError(f"transform={text[:60]!r} is not a transform")
    return svg.Matrix(text)


def _view_box(element: Element) -> list[float] | None:
    box = [float(word) for word in element.get("viewBox", "").replace(",", " ").split()]
    if box and not (len(box) == 4 and min(box[2:]) > 0 and math.isfinite(sum(box))):
        raise ValueError("its viewBox must be x, y, and a width and a height above 0")
    return box or None


def _enter_viewport(element: Element, width: float, height: float, at: _Context) -> _Context:
    box = _view_box(element)
    if box is None:
        return at._replace(view=(width, height))
    x_scale, y_scale = width / box[2], height / box[3]
    rule = element.get("preserveAspectRatio", "xMidYMid")
    if "none" not in rule:
        x_scale = y_scale = (max if "slice" in rule else min)(x_scale, y_scale)
    x_share, y_share = ((f"{a}Mid" in rule) / 2 + (f"{a}Max" in rule) for a in "xY")
    x = (width - box[2] * x_scale) * x_share - box[0] * x_scale
    y = (height - box[3] * y_scale) * y_share - box[1] * y_scale
    matrix = svg.Matrix(x_scale, 0, 0, y_scale, x, y) * at.matrix
    return at._replace(matrix=matrix, view=(box[2], box[3]))


def _page_size(root: Element) -> tuple[float, float]:
    box = _view_box(root)
    # Illustrator leaves the size out, or gives it as 100%.
    width, height = (length(root, name, 0) for name in ("width", "height"))
    if box is not None and not (width and height):
        scale = width / box[2] or height / box[3] or 1
        width, height = box[2] * scale, box[3] * scale
    if not (0 < width < math.inf and 0 < height < math.inf):
        raise ValueError("it has no page size; give its <svg> a viewBox, or a width and a height")
    return width, height


class _ElementError(ValueError):
    """A fault that already names its element."""


class Scene:
    def __init__(self, root: Element) -> None:
        width, height = _page_size(root)
        self.page = max(round(height), 1), max(round(width), 1)
        check_size(*self.page, "the page")
        self.shapes: list[Shape] = []
        #: Kinds of visible content that have no contours.
        self.passed_over: set[str] = set()
        self._by_id = {e.get("id"): e for e in reversed(list(root.iter()))}
        self._visits = self._curves = self._text = 0
        # SVG puts the first pixel's centre at one half.
        at = _Context(svg.Matrix.translate(-0.5, -0.5), (width, height), _INHERITED)
        self._visit(root, at, self.shapes, (width, height))

    def _target(self, address: str) -> Element | None:
        """Editors leave references to what has been deleted, and viewers pass over them."""
        address = address.strip().removeprefix("url(").rstrip(")").strip("'\" ")
        if not address.startswith("#"):
            raise ValueError(f"it refers to another file, {address[:60]!r}; embed that drawing")
        return self._by_id.get(address[1:])

    def _visit(self, element: Element, at: _Context, out: list[Shape], size: tuple = ()) -> None:
        self._visits += 1
        self._text += sum(map(len, element.attrib.values())) if element.tag != "image" else 0
        if at.depth > _MAX_DEPTH:
            raise _ElementError("its groups or clones are nested too deeply, or contain themselves")
        if self._visits > MAX_ELEMENTS or self._curves > MAX_CURVES or self._text > _MAX_TEXT:
            raise _ElementError("with its clones, it is too large to read; simplify the drawing")
        if element.get("display") == "none":
            return
        if element.tag in ("image", "text", "flowRoot"):
            self.passed_over.add("pictures" if element.tag == "image" else "text")
        elif element.tag in (*SHAPES, "g", "a", "svg", "switch", "use") or size:
            try:
                self._draw(element, self._enter(element, at), out, size)
            except _ElementError:
                raise
            except (IndexError, TypeError, ValueError) as error:
                name = f" id={element.get('id')!r}" if "id" in element.attrib else ""
                cause = error if isinstance(error, ValueError) else f"it is malformed; {RESAVE}"
                raise _ElementError(f"<{element.tag}{name}>: {cause}") from error

    def _enter(self, element: Element, at: _Context) -> _Context:
        own = {k: v.strip()[:99] for k, v in element.items() if k in _INHERITED and v != "inherit"}
        at = at._replace(
            matrix=_transform(element) * at.matrix if "transform" in element.attrib else at.matrix,
            style=at.style | own,
            opacity=at.opacity * _amount(element.get("opacity", "1")),
            depth=at.depth + 1,
        )
        if element.get("mask", "none") != "none":
            raise ValueError("it has a mask; release the mask, or export the drawing as PNG")
        address = element.get("clip-path", "none")
        if address != "none" and (clip := self._target(address)) is not None:
            if clip.get("clipPathUnits") == "objectBoundingBox":
                raise ValueError("its clip is in relative units; release it, or export as PNG")
            region: list[Shape] = []
            inside = _Context(at.matrix, at.view, _INHERITED, depth=at.depth, in_clip=True)
            self._visit(clip, inside, region, at.view)
            at = at._replace(clips=(*at.clips, region))
        return at

    def _draw(self, element: Element, at: _Context, out: list[Shape], size: tuple) -> None:
        """`size` is that of the viewport, for an element that the page or a reference opens."""
        if element.tag in SHAPES:
            return self._add_shape(element, at, out)
        children, inner = list(element), ()
        if element.tag == "use" or (element.tag in ("svg", "symbol") and at.depth > 1):
            x, y = length(element, "x", at.view[0]), length(element, "y", at.view[1])
            at = at._replace(matrix=svg.Matrix.translate(x, y) * at.matrix)
            size = size or (None, None)
        if element.tag == "use":
            target = self._target(element.get("href", "#"))
            children = [] if target is None else [target]
            if target is not None and target.tag in ("svg", "symbol"):
                sides = zip(("width", "height"), at.view, strict=True)
                inner = tuple(length(element, name, whole) for name, whole in sides)  # type: ignore[assignment]
        elif element.tag in ("svg", "symbol"):
            width = size[0] or length(element, "width", at.view[0], at.view[0])
            height = size[1] or length(element, "height", at.view[1], at.view[1])
            is_nested = element.tag == "svg" and at.depth > 1
            if is_nested and element.get("overflow") not in ("visible", "auto"):
                frame = Element("rect", width=str(width), height=str(height))
                edge = Shape(curves_of(frame, at.view, at.matrix), None, None, False, False, ())
                at = at._replace(clips=(*at.clips, [edge] if edge.curves else []))
            at = _enter_viewport(element, width, height, at)
        elif element.tag == "switch":
            # Illustrator offers its private copy first, and the drawing to everyone else.
            self._visits += len(children)
            children = [c for c in children if "requiredExtensions" not in c.attrib][:1]
        for child in children:
            self._visit(child, at, out, inner)
        return None

    def _add_shape(self, element: Element, at: _Context, out: list[Shape]) -> None:
        style = at.style
        stroke = _paint(style, "stroke") if _amount(style["stroke-width"]) > 0 else None
        fill = _paint(style, "fill") if element.tag != "line" else None
        if style["visibility"] != "visible" or not (
            at.in_clip or ((stroke or fill) and at.opacity)
        ):
            return
        curves = curves_of(element, at.view, at.matrix)
        curves = curves if stroke else closed(curves)
        self._curves += len(curves)
        solid = re.fullmatch(r"#\w{6}", fill or "") is not None
        opaque = solid and at.opacity * _amount(style["fill-opacity"]) > 0.99
        even_odd = style["clip-rule" if at.in_clip else "fill-rule"] == "evenodd"
        if curves:
            out.append(Shape(curves, stroke, fill, opaque, even_odd, at.clips))
