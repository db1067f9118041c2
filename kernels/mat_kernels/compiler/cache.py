"""The one way in which kernels are compiled and kept on disk, for the CPU and for CUDA.

Numba's own cache misses edits to called functions, and raises where it cannot read or write. Here
every entry lies in a folder that is named after all the sources, and carries a checksum. Whatever
is missing or damaged is compiled again, and what cannot be saved runs unsaved.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import shutil
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, ccallback, serialize
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from mat_kernels.compiler.stage import LOOP_OPTIONS

_PACKAGE = Path(__file__).parents[1]
_IN_PACKAGE = _PACKAGE / "__pycache__" / "kernels"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _hash_sources() -> str:
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


# Taken on import: after a later edit, the files are no longer the code that is running.
_SOURCE_HASH = _hash_sources()
_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__)


def _roots() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "mat_kernels")]
    return [_IN_PACKAGE, Path(user_cache_dir("mat_kernels", appauthor=False))]


@functools.cache
def _announce_compilation() -> None:
    logging.getLogger("mat_gpu").warning(
        "mat_gpu is compiling its kernels, which can take half a minute. Later runs start at once."
    )


class Entry:
    """The place on disk of one piece of machine code.

    `function` is the source, and `key` is text with all else that the code depends on. A function
    from outside this package is never kept, since an edit to it would go unnoticed.
    """

    def __init__(self, function: Callable, key: str) -> None:
        digest = hashlib.sha256(f"{function.__module__} {key} {_TOOLS}".encode()).hexdigest()
        name = f"{function.__name__}-{digest[:16]}"
        is_ours = function.__module__.startswith("mat_kernels.")
        self.paths = [root / _SOURCE_HASH / name for root in _roots() if is_ours]

    def load(self) -> Any:
        """What was saved. None means that the caller has to compile, which the user is told."""
        for path in self.paths:
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(payload).digest():
                    return pickle.loads(payload)
        if self.paths:
            _announce_compilation()
        return None

    def save(self, value: Any) -> None:
        """Write to the first folder that takes it, if any does."""
        payload = serialize.dumps(value)
        for path in self.paths:
            with contextlib.suppress(OSError):
                _write(path, hashlib.sha256(payload).digest() + payload)
                return


def _write(path: Path, content: bytes) -> None:
    folder = path.parent
    # Only the package's own folder is tidied: other installations may share the rest.
    if folder.parent == _IN_PACKAGE and not folder.exists():
        for outdated in set(_IN_PACKAGE.glob("*")) - {folder}:
            shutil.rmtree(outdated, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f"{uuid.uuid4().hex}.part"
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


class _NumbaCache(caching.NullCache):
    """What a Numba function asks before and after it compiles."""

    def __init__(self, function: Callable, key: str) -> None:
        self.function = function
        self.key = key

    def _entry(self, signature: Any, context: Any) -> Entry:
        target = context.codegen().magic_tuple()
        options = (numba.config.BOUNDSCHECK, int(numba.config.OPT))
        return Entry(self.function, f"{self.key} {signature} {target} {options}")

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        saved = self._entry(signature, context).load()
        if saved is None:
            return None
        context.refresh()
        return CompileResult._rebuild(context, *saved)

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        self._entry(signature, result.target_context).save(result._reduce())


def cpu_kernel(function: Callable, **options: Any) -> Callable:
    """`numba.njit` for a function that Python calls. It cannot allocate, and releases the GIL."""
    kernel = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **LOOP_OPTIONS | options)
    kernel._cache = _NumbaCache(function, "")
    return kernel


def cpu_callback(function: Callable, signature: Any, source: Callable, key: str) -> Any:
    """`numba.cfunc` for a generated function, which is cached under its `source` and `key`."""
    kinds = (signature.args, signature.return_type)
    callback: Any = ccallback.CFunc(function, kinds, {}, LOOP_OPTIONS)
    callback._cache = _NumbaCache(source, key)
    callback.compile()
    return callback
