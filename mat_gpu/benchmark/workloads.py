"""Photos to time: a user's own, or scikit-image's samples, which need no download."""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mat_gpu.image_files import ImageError
from mat_gpu.settings import DEFAULTS
from mat_gpu.store.layouts import find_source

_SAMPLES = (
    *("astronaut.png", "camera.png", "chelsea.png", "coffee.png"),
    *("rocket.jpg", "motorcycle_left.png", "coins.png", "brick.png"),
)
#: Pillow's default, which gives files about as large as those of Places365.
_QUALITY = 75


def _sample_photos() -> Iterator[np.ndarray]:
    """The samples, and then ever smaller parts of them, so that no two have one size."""
    from skimage import data

    wholes = [np.array(Image.open(Path(data.data_dir, name)).convert("RGB")) for name in _SAMPLES]
    for turn in itertools.count():
        for k, whole in enumerate(wholes):
            cut = (9 * turn + k) % 150
            yield whole[cut // 3 :, cut:]


def load_photos(source: Path | None, count: int) -> list[np.ndarray]:
    """Up to `count` RGB photos, spread evenly over whatever `preprocess` takes as a source."""
    if source is None:
        return list(itertools.islice(_sample_photos(), count))
    found = find_source(source)
    photos = []
    for index in found.sample(min(count, len(found))):
        try:
            pixels = found.decode(index, found.read(index), DEFAULTS, drawings=False)
        except ImageError:
            continue  # `preprocess` would skip it too
        if pixels.ndim == 3:
            photos.append(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy())
    if not photos:
        raise ValueError(f"{source} has no photo that can be read")
    return photos


def fitted(photos: Sequence[np.ndarray], width: int, height: int) -> np.ndarray:
    """One batch of the photos' central parts."""
    parts = (ImageOps.fit(Image.fromarray(photo), (width, height)) for photo in photos)
    return np.stack([*map(np.asarray, parts)])


def as_jpeg(photo: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(photo).save(file, "jpeg", quality=_QUALITY)
    return file.getvalue()


def write_jpegs(folder: Path, photos: Sequence[np.ndarray] | np.ndarray, count: int) -> Path:
    """A folder of two classes, with the photos over and over in `count` files."""
    files = [as_jpeg(photo) for photo in photos]
    for name in "ab":
        (folder / name).mkdir(parents=True)
    for k in range(count):
        (folder / "ab"[k % 2] / f"{k:06}.jpg").write_bytes(files[k % len(files)])
    return folder
