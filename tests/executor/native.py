"""Building and loading the executor's two libraries. They need gcc and g++."""

import ctypes
import functools
import hashlib
import subprocess
import tempfile
from pathlib import Path

from tests.executor.ptx import OPCODES

_HERE = Path(__file__).parent
_BUILT = _HERE / "__pycache__"
_HEADER = f"enum Opcode {{ {', '.join(OPCODES)} }};\n"


def _build(source, *command):
    digest = hashlib.sha256(f"{(_HERE / source).read_text()} {_HEADER} {command}".encode())
    library = _BUILT / f"{source}.{digest.hexdigest()[:12]}.so"
    if not library.exists():
        _BUILT.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_BUILT) as scratch:
            Path(scratch, "opcodes.h").write_text(_HEADER)
            options = [
                "-Wall",
                "-Werror",
                "-shared",
                "-fPIC",
                f"-I{scratch}",
                "-o",
                f"{scratch}/so",
            ]
            subprocess.run([*command, _HERE / source, *options], check=True)
            Path(scratch, "so").replace(library)
    return str(library)


@functools.cache
def driver():
    """Once this is loaded, whoever asks for libcuda.so.1 gets it, even beside a real one."""
    return ctypes.CDLL(_build("driver.c", "gcc", "-O2", "-Wl,-soname,libcuda.so.1"))


@functools.cache
def interpreter():
    # A GPU fuses a product into a sum only where the PTX says so, or leaves it open.
    library = ctypes.CDLL(
        _build("interpreter.cpp", "g++", "-O2", "-std=c++20", "-ffp-contract=off")
    )
    library.execute.restype = ctypes.c_int64
    return library
