"""Saying how to install what an optional part needs."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'{error}; in the checkout, run pip install ".[{extra}]"'
        raise ModuleNotFoundError(message, name=error.name) from None
