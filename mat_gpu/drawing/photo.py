"""Line drawings of photos, by the Logical/Linear operators of Iverson and Zucker (1995)."""

from typing import Any, Literal

import numpy as np

from mat_gpu.arrays import Array
from mat_gpu.batches import Output, run_batch
from mat_gpu.drawing.detectors import draw_with
from mat_gpu.drawing.edge_maps import finish
from mat_gpu.drawing.grey import load_grey
from mat_gpu.inputs import ChannelAxis, check_photos
from mat_gpu.settings import DEFAULTS, Settings, check_choice
from mat_kernels.backends.base import Backend
from mat_kernels.compiler.lanes import FILTER_WIDTH
from mat_kernels.edges import logical_linear as operators
from mat_kernels.edges.filter_bank import ORIENTATIONS, RADIUS, Kind
from mat_kernels.edges.grey import grey_plane, to_grey
from mat_kernels.edges.suppression import suppress
from mat_kernels.grid import make_grid

#: The filter bank takes about this many times as long for a pixel as the contour scores do.
_EFFORT = 8
_FEATURES: dict[str, tuple[Kind, int]] = {
    "edges": ("edge", operators.EITHER),
    "bright_lines": ("line", operators.POSITIVE),
    "dark_lines": ("line", operators.NEGATIVE),
}


def line_drawing(
    photo: Array,
    *,
    settings: Settings = DEFAULTS,
    channel_axis: ChannelAxis = "auto",
    device: Any = None,
    **changes: Any,
) -> Array:
    """Turn photos into one-pixel line drawings: bool, (..., H, W), True on a line.

    `photo` is grey, RGB or RGBA, as uint8, uint16 or floats in [0, 1]. Colour is last in NumPy and
    CuPy and at axis -3 in torch; `channel_axis` overrides that, and None means grey. Other
    keywords change fields of `settings`: `method`, `feature`, `low`, `high`, `min_pixels`,
    `raise_contrast`, `sigma`, `edge_model`, `size` and `aspect`.

    `method` is "logical_linear", "canny" or "structured_forest". It may also be edge strengths of
    the photos' size, or a callable that gives them for the resized photos (float32 RGB in [0, 1]).

    >>> import mat_gpu as mg, skimage.data
    >>> mg.line_drawing(skimage.data.astronaut(), size=256).shape
    (256, 256)
    """
    detector = None if isinstance(changes.get("method", ""), str) else changes.pop("method")
    settings = settings.replace(**changes)
    if detector is not None or settings.method != "logical_linear":
        return draw_with(detector, photo, settings, channel_axis, device)
    array, leading, layout = check_photos(photo, channel_axis)
    size = settings.resizing(layout.height, layout.width)[0]

    def draw(backend: Backend, source: Array, out: Array) -> None:
        grey = load_grey(backend, source, layout, settings)
        strength, direction = operators.strongest_response(
            backend, grey, *_FEATURES[settings.feature]
        )
        ink = suppress(backend, strength, direction, settings.low)
        finish(backend, ink, strength, settings, out)

    grid = make_grid(1, *size, RADIUS, FILTER_WIDTH)
    return run_batch(draw, [array], [Output(bool)], leading, grid, device, _EFFORT)[0]


def logical_linear(
    photo: Array,
    kind: Kind = "edge",
    *,
    border: Literal["replicate", "zero"] = "replicate",
    channel_axis: ChannelAxis = "auto",
    device: Any = None,
) -> Array:
    """The positive part of the Logical/Linear operators' responses: float32, (..., 16, H, W).

    Direction k has the tangent k * 22.5 degrees, clockwise on screen. An edge's bright side is
    above it for k = 0, and to its right for k = 4. With `kind="line"`, 0 to 7 are bright lines and
    8 to 15 dark ones. The authors' program uses `border="zero"`. Contrast is left as it is.
    """
    check_choice("kind", kind, ("edge", "line"))
    check_choice("border", border, ("replicate", "zero"))
    array, leading, layout = check_photos(photo, channel_axis)

    def respond(backend: Backend, source: Array, out: Array) -> None:
        grey = to_grey(backend, source, layout)
        grey = grey_plane(backend, grey, raise_contrast=False, replicate=border == "replicate")
        operators.store_responses(backend, grey, kind, out)

    grid = make_grid(1, layout.height, layout.width, RADIUS, FILTER_WIDTH)
    responses = Output(np.float32, (2 * ORIENTATIONS,))
    return run_batch(respond, [array], [responses], leading, grid, device, _EFFORT)[0]
