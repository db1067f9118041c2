"""Miniature data sets, and running the command line in this process."""

import functools
import io
import tarfile

import numpy as np
import skimage.data
from PIL import Image
from typer.testing import CliRunner

import mat_gpu as mg
from mat_gpu.cli import app


def run(*args, status=0):
    try:
        result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    finally:
        mg.set_threads(None)
    assert result.exit_code == status, result.output
    return result.output


@functools.cache
def _astronaut():
    return skimage.data.astronaut()


def photo(number, height=48, width=48):
    """A different part of a real photo for each number."""
    top, left = 60 + number * 37 % 300, 100 + number * 53 % 280
    return _astronaut()[top : top + height, left : left + width]


def encoded(pixels, kind="jpeg", mode=None, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind, **options)
    return file.getvalue()


def write(root, files):
    """`files` maps names to bytes or text, or is names alone, which get photos."""
    if not isinstance(files, dict):
        files = {name: encoded(photo(k)) for k, name in enumerate(files)}
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def pack(archive, root, *names):
    with tarfile.open(archive, "w") as tar:
        for name in names:
            tar.add(root / name, name)
    return archive


def class_folders(root, count, classes=("a", "b", "c")):
    return write(root, [f"{classes[k % len(classes)]}/{k:04}.jpg" for k in range(count)])


def stripes(root, count, seed=0):
    """Two classes that any network can learn: photos of level and of upright bars."""
    rng, files = np.random.default_rng(seed), {}
    for k in range(count):
        rows = np.repeat(rng.integers(0, 256, 8), rng.integers(5, 9))[:40]
        bars = np.tile(rows[:, None], 40).astype(np.uint8)
        files[f"{('level', 'upright')[k % 2]}/{k:03}.png"] = encoded(
            bars.T if k % 2 else bars, "png"
        )
    return write(root, files)


def contents(folder):
    """Every file under a folder, hidden ones too."""
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }
