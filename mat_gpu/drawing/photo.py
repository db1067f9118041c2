"""Line drawings of photos, by the Logical/Linear operators of Iverson and Zucker (1995)."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from mat_gpu.arrays import Array, Memory, memory_of, to_numpy
from mat_gpu.batches import run_batch
from mat_gpu.devices import choose_worker
from mat_gpu.drawing.batcher import GreyJob, is_photo_list, run_on_array, run_on_list, size_of_all
from mat_gpu.drawing.detectors import draw_with
from mat_gpu.drawing.edge_maps import finish
from mat_gpu.inputs import ChannelAxis, Photos, check_photos
from mat_gpu.settings import DEFAULTS, Settings, check_choice
from mat_gpu.threads import run_threaded
from mat_kernels.edges import logical_linear as operators
from mat_kernels.edges.contrast import grey_plane
from mat_kernels.edges.filter_bank import RADIUS, Kind
from mat_kernels.edges.grey import PhotoLayout, to_grey
from mat_kernels.edges.suppression import suppress
from mat_kernels.grid import make_grid
from mat_kernels.program import Buffer, Program

#: The filter bank takes about this many times as long for a pixel as the contour scores do.
_EFFORT = 8
_FEATURES: dict[str, tuple[Kind, int]] = {
    "edges": ("edge", operators.EITHER),
    "bright_lines": ("line", operators.POSITIVE),
    "dark_lines": ("line", operators.NEGATIVE),
}


def _drawing_job(program: Program, grey: Buffer, settings: Settings) -> Buffer:
    plane = grey_plane(program, grey, settings.raise_contrast, replicate=True)
    strength, direction = operators.strongest_response(program, plane, *_FEATURES[settings.feature])
    ink = suppress(program, strength, direction, settings.low)
    return finish(program, ink, strength, settings)


_DRAWING = GreyJob(_drawing_job, RADIUS, _EFFORT)


def _responses_job(
    program: Program, photo: Buffer, layout: PhotoLayout, kind: Kind, replicate: bool
) -> Buffer:
    grey = to_grey(program, photo, layout)
    plane = grey_plane(program, grey, raise_contrast=False, replicate=replicate)
    return operators.store_responses(program, plane, kind)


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

    A list of photos is one batch, (len(photo), H, W). They may differ in size and in channels, if
    `size` and `aspect` bring them to one size. Each gets the drawing that it would get alone.

    `method` is "logical_linear", "canny" or "structured_forest". It may also be edge strengths of
    the photos' size, or a callable that gives them for the resized photos (float32 RGB in [0, 1]).

    >>> import mat_gpu as mg, skimage.data
    >>> mg.line_drawing(skimage.data.astronaut(), size=256).shape
    (256, 256)
    """
    detector = None if isinstance(changes.get("method", ""), str) else changes.pop("method")
    settings = settings.replace(**changes)
    if is_photo_list(photo, channel_axis):
        listed = [check_photos(one, channel_axis) for one in photo]
        return draw_list(listed, settings, device, memory_of(listed[0].array), detector)
    photos = check_photos(photo, channel_axis)
    if detector is None and settings.method == "logical_linear":
        return run_on_array(_DRAWING, photos, settings, device)
    return draw_with(detector, photos, settings, device)


def draw_list(
    photos: Sequence[Photos], settings: Settings, device: Any, home: Memory, detector: Any = None
) -> Array:
    """`line_drawing` of single photos of any sizes, as one batch in the memory `home`."""
    if detector is None and settings.method == "logical_linear":
        return run_on_list(_DRAWING, photos, settings, device, home)
    ink = np.empty((len(photos), *size_of_all(photos, settings)), bool)
    is_shared = detector is None or callable(detector)
    if not is_shared and len(detector) != len(photos):
        raise ValueError(f"{len(photos)} photos need as many edge maps, not {len(detector)}")

    def draw(k: int) -> None:
        ink[k] = to_numpy(
            draw_with(detector if is_shared else detector[k], photos[k], settings, device)
        )

    # A caller's detector may not be safe on threads, and a GPU's work belongs on this one's stream.
    if detector is None and choose_worker(home, device).gpu is None:
        run_threaded(draw, range(len(photos)))
    else:
        for k in range(len(photos)):
            draw(k)
    return home.adopt(ink)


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
    grid = make_grid(layout.height, layout.width, RADIUS)
    options = (layout, kind, border == "replicate")
    return run_batch(_responses_job, [array], leading, grid, device, options, _EFFORT)[0]
