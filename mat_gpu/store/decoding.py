"""Decoding JPEGs on a GPU. Pillow has every file that nvJPEG might get wrong."""

import importlib.util
import io
import struct
import warnings
from collections.abc import Sequence

from PIL import ExifTags, Image

from mat_gpu.arrays import Array
from mat_gpu.image_files import open_image
from mat_gpu.limits import check_size

# Its successor is a separate package, with FFmpeg among its needs.
warnings.filterwarnings("ignore", "The image decoding and encoding capabilities of TorchVision")

#: JPEG markers: of the frames that nvJPEG decodes, of the scan, and of what does not affect the
#: picture's colours or orientation (JFIF, tables, restart intervals and comments).
_FRAMES = (0xFFC0, 0xFFC1, 0xFFC2)
_SCAN = 0xFFDA
_PLAIN_SEGMENTS = (0xFFE0, 0xFFDB, 0xFFC4, 0xFFDD, 0xFFFE)


def has_nvjpeg(device: str) -> bool:
    if device == "cpu" or importlib.util.find_spec("torchvision") is None:
        return False
    import torch

    return torch.cuda.is_available()


def _bare_jpeg_size(content: bytes) -> tuple[int, int] | None:
    """The size of a grey or colour JPEG without metadata, as data sets mostly have them.

    Pillow takes longer over a header than a GPU does over the image.
    """
    size = None
    place = 2
    while place + 10 <= len(content):
        marker, length = struct.unpack_from(">HH", content, place)
        if marker == _SCAN:
            return size
        if marker in _FRAMES:
            bits, height, width, channels = struct.unpack_from(">BHHB", content, place + 4)
            size = (height, width) if bits == 8 and channels in (1, 3) else None
        elif marker not in _PLAIN_SEGMENTS:
            break
        place += 2 + length
    return None


def plain_jpeg_size(content: bytes) -> tuple[int, int] | None:
    """The height and width of a whole, upright, grey or YCbCr JPEG; None for any other file.

    nvJPEG ignores the orientation tag, and fills in a truncated file without a word.
    """
    if not (content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9")):
        return None
    try:
        if size := _bare_jpeg_size(content):
            check_size(*size)
            return size
        image = open_image(io.BytesIO(content))
        check_size(image.height, image.width)
        upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    except Exception:  # decoding it with Pillow will give the cause
        return None
    plain = image.format == "JPEG" and image.mode in ("L", "RGB")
    plain = plain and (image.mode == "L" or image.info.get("adobe_transform", 1) == 1)
    return (image.height, image.width) if plain and upright else None


def _sound_jpeg() -> bytearray:
    file = io.BytesIO()
    Image.new("RGB", (64, 64)).save(file, "jpeg")
    return bytearray(file.getvalue())


def decode_jpegs(contents: Sequence[bytes], device: str) -> list[Array | None]:
    """uint8 tensors of shape (3, H, W) on the device, and None for each file that is refused."""
    import torch
    from torchvision.io import ImageReadMode, decode_jpeg

    encoded = [torch.frombuffer(bytearray(content), dtype=torch.uint8) for content in contents]
    if device != "cpu":
        # nvJPEG writes on a stream of its own, to memory that our queued kernels may still read.
        torch.cuda.current_stream(device).synchronize()
    try:
        return decode_jpeg(encoded, ImageReadMode.RGB, device)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError:  # one bad file fails the whole call
        if len(contents) == 1:
            # If this fails too, the decoder is at fault, and Pillow must not take over unseen.
            decode_jpeg(
                torch.frombuffer(_sound_jpeg(), dtype=torch.uint8), ImageReadMode.RGB, device
            )
            return [None]
    half = len(contents) // 2
    return decode_jpegs(contents[:half], device) + decode_jpegs(contents[half:], device)
