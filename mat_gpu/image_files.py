"""Reading image files by their content, upright, within the size limits."""

import os
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mat_gpu.limits import LIMITS, check_size

PathLike: TypeAlias = str | os.PathLike[str]
#: Plain raster formats. Pillow would hand some others, such as EPS, to an external program.
_RASTER_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "JPEG2000", "AVIF")


class ImageError(ValueError):
    """A file is not a readable image, or is too large. `cause` says which, without the path."""

    def __init__(self, path: PathLike, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{os.fspath(self.path)}: {self.cause}"


def cause_of(error: Exception) -> str:
    """Why a file failed, without its path."""
    if isinstance(error, MemoryError):
        return "out of memory; pass --size, or fewer --threads"
    return getattr(error, "cause", None) or getattr(error, "strerror", None) or str(error)


def _deep_grey(image: Image.Image) -> np.ndarray:
    """16-bit, 32-bit and float pixels, which Pillow's own conversions would clip at 255."""
    values = np.asarray(image)
    white = 1 if image.mode == "F" else 65535
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError(
            f"its values run from {values.min():g} to {values.max():g}, not within 0 to {white}; "
            "rescale them and save the image with 8 or 16 bits"
        )
    grey = np.rint(values * 65535) if image.mode == "F" else values
    layers = [grey]
    if "transparency" in image.info:
        layers.append(np.where(values == image.info["transparency"], 0, 65535))
    return np.stack(layers, axis=-1).astype(np.uint16)


def pixels_of(image: Image.Image) -> np.ndarray:
    """uint8 or uint16, (H, W, C): grey, grey and alpha, RGB or RGBA."""
    if image.mode.startswith("I") or image.mode == "F":
        return _deep_grey(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return np.atleast_3d(np.array(image if image.mode == mode else image.convert(mode)))


def open_image(file: PathLike | BinaryIO) -> Image.Image:
    """Read the header alone."""
    return Image.open(file, formats=_RASTER_FORMATS)


def decode_pixels(file: BinaryIO, path: PathLike) -> np.ndarray:
    """`pixels_of` an open file's first frame, upright. Errors name the `path`."""
    try:
        image = open_image(file)
        check_size(image.height, image.width)
        ImageOps.exif_transpose(image, in_place=True)
        return pixels_of(image)
    except UnidentifiedImageError:
        raise ImageError(path, "not an image, or not in a known format") from None
    except Image.DecompressionBombError:
        raise ImageError(path, f"the image is over the limit of {LIMITS}") from None
    except MemoryError:
        raise  # no fault of the file's
    except Exception as error:  # decoders raise many kinds for a damaged file
        raise ImageError(path, str(error) or type(error).__name__) from error


def read_pixels(path: PathLike) -> np.ndarray:
    with Path(path).open("rb") as file:
        return decode_pixels(file, path)


def is_image(file: PathLike | BinaryIO) -> bool:
    """Whether a file starts as an image does."""
    try:
        open_image(file).close()
    except Image.DecompressionBombError:
        return True
    except Exception:  # as above
        return False
    return True


def as_photo(pixels: np.ndarray) -> np.ndarray:
    """`pixels_of` an image as uint8 grey or RGB, (H, W, 1 or 3), on white."""
    white = np.iinfo(pixels.dtype).max
    if pixels.shape[-1] % 2 == 0:
        opacity = pixels[..., -1:] / np.float32(white)
        pixels = pixels[..., :-1] * opacity + white * (1 - opacity)
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels * np.float32(255 / white)).astype(np.uint8)
    return pixels


def read_image(path: PathLike) -> np.ndarray:
    """A photo as uint8, (H, W) or (H, W, 3), turned upright by its EXIF orientation.

    Transparent parts become white and 16-bit values are scaled to 8. A damaged or oversized file
    raises `ImageError`.
    """
    pixels = as_photo(read_pixels(path))
    return pixels[..., 0] if pixels.shape[-1] == 1 else pixels
