"""Writing a file whole or not at all."""

import contextlib
import errno
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from mat_gpu.image_files import PathLike


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that becomes `path` once it is whole, so no reader ever sees half of it."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: PathLike, data: bytes) -> None:
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(data)


@contextlib.contextmanager
def writing_csv(path: Path) -> Iterator[TextIO]:
    """A file for the `csv` module, in which undecodable bytes of names become escapes."""
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def ends_the_run(error: Exception) -> bool:
    """Whether a failure to write one result would befall the others too, as a full disk does."""
    return isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG
