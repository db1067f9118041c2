"""The detectors besides Logical/Linear. They run on the host."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mat_gpu.arrays import HOST, Array, as_array, cast, is_tensor, memory_of, to_numpy
from mat_gpu.devices import choose_worker
from mat_gpu.drawing.batcher import GREY, grey_images, run_on_array
from mat_gpu.drawing.edge_maps import draw_edge_map, finish_mask
from mat_gpu.extras import needing
from mat_gpu.inputs import Photos
from mat_gpu.settings import Settings
from mat_gpu.threads import run_threaded

#: Logical/Linear's response to a step from black to white, and the gain of a Sobel filter.
_STEP_RESPONSE, _SOBEL_GAIN = 0.5, 8


def canny(grey: np.ndarray, settings: Settings) -> np.ndarray:
    from skimage import feature

    # In these units a sharp step passes the same thresholds as it does with Logical/Linear.
    unit = _SOBEL_GAIN / (_STEP_RESPONSE * settings.sigma * math.sqrt(2 * math.pi))
    low, high = settings.low * unit, max(settings.low, settings.high) * unit
    return finish_mask(feature.canny(grey, settings.sigma, low, high, mode="nearest"), settings)


@functools.lru_cache(maxsize=2)
def _forest(path: str, changed: int) -> Any:
    with needing("forest"):
        from cv2 import FILE_STORAGE_READ, FileStorage, error, ximgproc

    try:
        # Given any other YAML file, OpenCV divides by zero and takes the process down.
        file = FileStorage(path, FILE_STORAGE_READ)
        if file.getNode("childs").empty() or not file.getNode("options").isMap():
            raise ValueError("it has no trees")
        return ximgproc.createStructuredEdgeDetection(path)
    except (error, SystemError, ValueError) as cause:
        raise ValueError(f"{path} is not a structured forest for OpenCV: {cause}") from None


def load_forest(settings: Settings) -> Any:
    if settings.edge_model is None:
        raise ValueError("structured_forest needs edge_model, the file of OpenCV's trained forest")
    return _forest(settings.edge_model, Path(settings.edge_model).stat().st_mtime_ns)


def _resized_colours(photos: Photos, settings: Settings, device: Any) -> Array:
    """float32 RGB, (..., 3, H, W), on white."""
    array, channels = photos.array, photos.layout.channels
    if photos.layout.channel_step == 1:
        array = array.movedim(-1, -3) if is_tensor(array) else np.moveaxis(array, -1, -3)
    alpha = [channels - 1] if channels % 2 == 0 else []
    layers = array[..., [[k if channels >= 3 else 0, *alpha] for k in range(3)], :, :]
    if photos.layout.white == 1:
        layers = cast(layers, "float32")
    return grey_images(layers, settings.replace(raise_contrast=False), -3, device)


def _each(draw: Callable[[np.ndarray], np.ndarray], images: Array, leading: tuple) -> np.ndarray:
    images = to_numpy(images)
    ink = np.empty((*leading, *images.shape[-2:]), bool)

    def draw_one(index: tuple) -> None:
        ink[index] = draw(images[index])

    run_threaded(draw_one, list(np.ndindex(leading)))
    return ink


def _checked_maps(maps: Any, shape: tuple[int, ...]) -> np.ndarray:
    maps = to_numpy(cast(as_array(maps), "float32"))
    if tuple(n for n in maps.shape if n != 1) != tuple(n for n in shape if n != 1):
        raise ValueError(f"the edge strengths have the shape {maps.shape}, but need {shape}")
    if not np.isfinite(maps).all():
        raise ValueError("the edge strengths hold NaN or infinity")
    return maps.reshape(shape)


def draw_with(detector: Any, photos: Photos, settings: Settings, device: Any) -> Array:
    """`detector` is a callable, edge strengths, or None for the method that the settings name."""
    leading, home = photos.leading, memory_of(photos.array)
    choose_worker(home if device is not None else HOST, device)
    if detector is None and settings.method == "canny":
        grey = run_on_array(GREY, photos, settings, device)
        return home.adopt(_each(lambda image: canny(image, settings), grey, leading))
    if detector is None:
        forest = load_forest(settings)

        def draw(rgb: np.ndarray) -> np.ndarray:
            strength = forest.detectEdges(np.ascontiguousarray(np.moveaxis(rgb, 0, -1)))
            return draw_edge_map(strength, settings)

        return home.adopt(_each(draw, _resized_colours(photos, settings, device), leading))
    if callable(detector):
        rgb = _resized_colours(photos, settings, device)
        shape = (*leading, *rgb.shape[-2:])
        maps = _checked_maps(detector(rgb if is_tensor(rgb) else np.moveaxis(rgb, -3, -1)), shape)
    else:
        maps = _checked_maps(detector, (*leading, photos.layout.height, photos.layout.width))
        maps = maps / (np.abs(maps).max(initial=0) or 1)
        maps = grey_images(maps / 2 + 0.5, settings.replace(raise_contrast=False), None)
    return home.adopt(_each(lambda image: draw_edge_map(image, settings), maps, leading))
