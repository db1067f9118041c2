"""Saying how to install what an optional part needs."""

import contextlib
import importlib.metadata
from collections.abc import Iterator


def install_line(extra: str) -> str:
    """It names the extra's packages, since an install from a wheel or a URL has no checkout."""
    try:
        requirements = importlib.metadata.requires("mat-gpu") or []
    except importlib.metadata.PackageNotFoundError:
        requirements = []
    own = [f'"{line.split(";")[0]}"' for line in requirements if f'extra == "{extra}"' in line]
    in_checkout = f'pip install ".[{extra}]" in the checkout'
    return f"{in_checkout}, or pip install {' '.join(own)}" if own else in_checkout


@contextlib.contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}; run {install_line(extra)}", name=error.name) from None
