import io
import pickle
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import mat_gpu as mg

GREY = np.random.default_rng(0).integers(0, 256, (16, 24), np.uint8)


def png_claiming(width, height):
    file = io.BytesIO()
    Image.new("1", (1, 1)).save(file, "png")
    data = bytearray(file.getvalue())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize("format", ["png", "tiff", "webp", "jpeg"])
def test_exif_orientation_is_applied(tmp_path, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"jpeg": {"quality": 100}, "webp": {"lossless": True}}.get(format, {})
    Image.fromarray(GREY).save(tmp_path / "a", format, exif=exif, **options)
    upright = np.atleast_3d(mg.read_image(tmp_path / "a"))[..., 0]
    np.testing.assert_allclose(upright, np.rot90(GREY, -1).astype(int), atol=2)


@pytest.mark.parametrize(
    ("pixels", "format"),
    [
        (GREY.astype(np.uint16) * 257, "png"),
        (GREY.astype(np.uint16) * 257, "ppm"),
        ((GREY.astype(np.uint16) * 257).astype(">u2"), "tiff"),
        (GREY / np.float32(255), "tiff"),
    ],
)
def test_deep_images_are_scaled_whatever_their_name(tmp_path, pixels, format):
    Image.fromarray(pixels).save(tmp_path / "a.jpg", format)
    np.testing.assert_array_equal(mg.read_image(tmp_path / "a.jpg"), GREY)


def test_transparency_becomes_white(tmp_path):
    Image.fromarray(np.dstack([0 * GREY] * 3 + [GREY])).save(tmp_path / "a.png")
    np.testing.assert_array_equal(mg.read_image(tmp_path / "a.png"), np.dstack([255 - GREY] * 3))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(16385, 1), (11000, 11000), (60000, 60000)])
def test_oversized_files_are_refused_from_their_header(tmp_path, size):
    (tmp_path / "big.png").write_bytes(png_claiming(*size))
    with pytest.raises(mg.ImageError, match=r"big\.png.*over the limit"):
        mg.read_image(tmp_path / "big.png")


def test_broken_files_are_named_with_the_cause(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(np.tile(GREY, (9, 9))).save(path)
    whole = path.read_bytes()
    for content, cause in (
        (whole[:2000], "truncated"),
        (b"", "not an image"),
        (b"<html>", "not an image"),
    ):
        path.write_bytes(content)
        with pytest.raises(mg.ImageError, match=rf"a\.jpg.*{cause}") as caught:
            mg.read_image(path)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(FileNotFoundError):
        mg.read_image(tmp_path / "missing.png")
