"""Loading a MATLAB file, after the checks without which SciPy can crash on a damaged one."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_BYTES = 1 << 29
_HEADER, _MATRIX, _COMPRESSED = 128, 14, 15
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _CHAR, _SPARSE, _LAST_NUMERIC = 1, 2, 4, 5, 15
_COMPLEX = 0x800
_RESAVE = "in MATLAB or Octave, save it with save('name.mat', 'vecLD', '-v7')"


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        start, step = at + 8, 8 + size + (-size % 8 if kind != _COMPRESSED else 0)
        if kind >> 16:  # up to four bytes, packed into the tag
            kind, size, start, step = kind & 0xFFFF, kind >> 16, at + 4, 8
        if start + size > min(len(data), at + step):
            raise ValueError("it ends too soon")
        yield kind, data[start : start + size]
        at += step


def _check_matrix(body: memoryview, order: str) -> None:
    """SciPy indexes a table with each type code, and allocates what the dimensions claim."""
    parts = list(_elements(body, order))
    if not parts:
        return
    inner = [part for kind, part in parts if kind == _MATRIX]
    numbers = sum(kind in _NUMBER_TYPES for kind, _ in parts)
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    kind, sound = flags & 255, len(inner) + numbers == len(parts) and len(parts[0][1]) == 8
    if _CHAR <= kind <= _LAST_NUMERIC:
        sound &= numbers == len(parts) == (6 if kind == _SPARSE else 4) + bool(flags & _COMPLEX)
    elif kind in (_CELL, _STRUCT):
        count = math.prod(size for (size,) in struct.iter_unpack(f"{order}i", parts[1][1]))
        sound &= 0 <= count <= max(len(inner), 1)
    if not sound:
        raise ValueError("an array is garbled")
    for part in inner:
        _check_matrix(part, order)


def _check_variables(data: bytes, order: str) -> None:
    room = MAX_BYTES
    for kind, body in _elements(memoryview(data)[_HEADER:], order):
        if kind != _COMPRESSED:
            _check_matrix(body, order)
            continue
        # The checksum vouches for these, and is much quicker.
        stream = zlib.decompressobj()
        room -= len(stream.decompress(body, room + 1))
        if room < 0:
            raise MemoryError
        if not stream.eof:
            raise ValueError("it ends too soon")


def load_variables(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    too_large = f"it holds over {MAX_BYTES >> 20} MiB; save the drawings alone, or in several files"
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(too_large)
    data = path.read_bytes()
    if data.startswith((b"MATLAB 7.3", b"\x89HDF")) or data.startswith(b"\x89HDF", 512):
        raise ValueError(f"it is a MATLAB v7.3 (HDF5) file; {_RESAVE}")
    order = {b"IM": "<", b"MI": ">"}.get(data[_HEADER - 2 : _HEADER])
    if order is None:
        raise ValueError(f"it is not a binary MATLAB file of version 5 to 7; {_RESAVE}")
    try:
        _check_variables(data, order)
        variables = loadmat(io.BytesIO(data))
    except MemoryError:
        raise ValueError(too_large) from None
    except Exception as error:  # SciPy raises many kinds for a damaged file
        raise ValueError(f"it is damaged ({error}); copy it again or, {_RESAVE}") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}
