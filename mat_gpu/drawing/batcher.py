"""Photos as every detector sees them: grey, resized, and in one batch whatever their sizes were."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from mat_gpu.arrays import (
    Array,
    Memory,
    concatenate,
    dtype_name,
    memory_of,
    to_numpy,
)
from mat_gpu.batches import run_batch
from mat_gpu.devices import choose_worker
from mat_gpu.inputs import ChannelAxis, Photos, check_photos
from mat_gpu.settings import Settings
from mat_gpu.threads import run_threaded
from mat_kernels.edges.contrast import grey_plane
from mat_kernels.edges.resize import Framing, describe_photos, resized_grey, resized_listed_grey
from mat_kernels.grid import MARGIN, make_grid
from mat_kernels.masks import store_plane
from mat_kernels.program import Buffer, Program

#: A list is worked through in parts of about this many pixels, before or after resizing.
_PIXELS_PER_PART = 1 << 27


class GreyJob(NamedTuple):
    #: Of (program, grey image, settings). It gives one result.
    function: Callable[[Program, Buffer, Settings], Buffer]
    margin: int = MARGIN
    effort: int = 1


def is_photo_list(value: Any, channel_axis: ChannelAxis) -> bool:
    """Whether it is a list of photos that would not mean the same as one stacked NumPy array."""
    if not isinstance(value, list | tuple) or not value:
        return False
    if not all(isinstance(item, Image.Image) or getattr(item, "ndim", 0) >= 2 for item in value):
        return False
    alike = {(item.shape, item.dtype) if isinstance(item, np.ndarray) else None for item in value}
    counts_from_the_front = isinstance(channel_axis, int) and channel_axis >= 0
    return len(alike) > 1 or None in alike or (counts_from_the_front and value[0].ndim == 3)


def _framing(photo: Photos, settings: Settings) -> tuple[tuple[int, int], Framing]:
    size, down, across = settings.resizing(photo.layout.height, photo.layout.width)
    return size, Framing(photo.layout, down, across)


def size_of_all(photos: Sequence[Photos], settings: Settings) -> tuple[int, int]:
    """The one size that a list's photos get."""
    for photo in photos:
        if photo.leading:
            raise ValueError(f"a list takes single photos, not a batch of shape {photo.leading}")
    shapes = {(photo.layout.height, photo.layout.width) for photo in photos}
    first, *others = sorted({settings.resizing(*shape)[0] for shape in shapes})
    if others:
        raise ValueError(
            f"the photos would give drawings of shapes {first} and {others[-1]}; pass size= with "
            'aspect="crop" or "stretch", or draw them one by one'
        )
    return first


def _resize_on_cpu(photos: Sequence[Photos], settings: Settings, size: tuple[int, int]) -> Array:
    grey = np.empty((len(photos), *size), np.float32)
    arrays = [to_numpy(photo.array) for photo in photos]  # on the caller's thread and stream

    def resize(k: int) -> None:
        options = (_framing(photos[k], settings)[1],)
        [grey[k]] = run_batch(resized_grey, [arrays[k]], (), make_grid(*size), "cpu", options)

    run_threaded(resize, range(len(photos)))
    return grey


def _upload(arrays: Sequence[Array], memory: Memory) -> tuple[list[int], list[Array]]:
    """Each array's address in a GPU's memory, and what must be kept for them to stay valid."""
    addresses = [0] * len(arrays)
    kept = []
    from_host = {}
    for k, array in enumerate(arrays):
        if memory_of(array).name == "cpu":
            from_host[k] = to_numpy(array).reshape(-1)
        else:
            kept.append(memory.adopt(array))
            addresses[k] = memory.address(kept[-1])
    if from_host:  # one copy costs far less than many
        kept.append(memory.adopt(np.concatenate([*from_host.values()])))
        address = memory.address(kept[-1])
        for k, pixels in from_host.items():
            addresses[k] = address
            address += pixels.nbytes
    return addresses, kept


def _resize_on_gpu(
    photos: Sequence[Photos], settings: Settings, size: tuple[int, int], memory: Memory
) -> Array:
    """One launch for each dtype."""
    by_dtype = collections.defaultdict(list)
    for k, photo in enumerate(photos):
        by_dtype[dtype_name(photo.array)].append(k)
    parts = []
    for dtype, members in by_dtype.items():
        addresses, _kept = _upload([photos[k].array for k in members], memory)
        framings = [_framing(photos[k], settings)[1] for k in members]
        rows = memory.adopt(describe_photos(addresses, framings))
        grid = make_grid(*size)
        parts += run_batch(resized_listed_grey, [rows], (len(members),), grid, None, (dtype,))
    if len(parts) == 1:
        return parts[0]
    with memory.current():
        return concatenate(parts)[np.argsort(np.concatenate([*by_dtype.values()])).tolist()]


def _parts(photos: Sequence[Photos], size: tuple[int, int]) -> list[Sequence[Photos]]:
    sizes = [max(p.layout.height * p.layout.width, size[0] * size[1]) for p in photos]
    _, starts = np.unique(np.cumsum(sizes) // _PIXELS_PER_PART, return_index=True)
    return [photos[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def _photo_job(
    program: Program, photo: Buffer, framing: Framing, job: Callable, settings: Settings
) -> Buffer:
    return job(program, resized_grey(program, photo, framing), settings)


def run_on_array(job: GreyJob, photos: Photos, settings: Settings, device: Any) -> Array:
    """Run a job on the grey, resized form of photos that are all alike."""
    size, framing = _framing(photos, settings)
    grid = make_grid(*size, job.margin)
    options = (framing, job.function, settings)
    arrays = [photos.array]
    return run_batch(_photo_job, arrays, photos.leading, grid, device, options, job.effort)[0]


def run_on_list(
    job: GreyJob, photos: Sequence[Photos], settings: Settings, device: Any, home: Memory
) -> Array:
    """The same for single photos of any sizes, wherever they are. The result is in `home`."""
    size = size_of_all(photos, settings)
    grid = make_grid(*size, job.margin)
    memory, gpu = choose_worker(home, device)
    results = []
    for part in _parts(photos, size):
        if gpu is None:
            grey = _resize_on_cpu(part, settings, size)
        else:
            grey = _resize_on_gpu(part, settings, size, memory)
        leading = (len(part),)
        [result] = run_batch(job.function, [grey], leading, grid, None, (settings,), job.effort)
        results.append(home.adopt(result if home.name == memory.name else to_numpy(result)))
    with home.current():
        return concatenate(results)


def _grey_job(program: Program, grey: Buffer, settings: Settings) -> Buffer:
    return store_plane(program, grey_plane(program, grey, settings.raise_contrast, replicate=True))


GREY = GreyJob(_grey_job)


def grey_images(
    photo: Any, settings: Settings, channel_axis: ChannelAxis, device: Any = None
) -> Array:
    """float32, (..., H, W), of an array or a list: grey, resized, and with the contrast raised."""
    if not is_photo_list(photo, channel_axis):
        return run_on_array(GREY, check_photos(photo, channel_axis), settings, device)
    photos = [check_photos(one, channel_axis) for one in photo]
    return run_on_list(GREY, photos, settings, device, memory_of(photos[0].array))
