"""Writing a store's parts so that each appears whole, once, and survives a power cut."""

import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class StoreError(ValueError):
    """A store is absent, unfinished or damaged, or does not fit the job."""


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: Any) -> None:
    with path.open("w", encoding="utf-8") as file:
        json.dump(content, file)
        file.flush()
        os.fsync(file.fileno())


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise StoreError(f"{path} is damaged: {error}") from None


def new_draft(target: Path) -> Path:
    """An empty, hidden folder, to become `target`."""
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.part")
    draft.mkdir()
    return draft


def discard_drafts(target: Path) -> None:
    """Remove what killed or outrun writers left."""
    for draft in target.parent.glob(f".{target.name}.*.part"):
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, target: Path) -> None:
    """Renaming onto a full folder fails on every file system, so the first writer wins.

    That takes no lock, which a killed job could leave behind and cluster file systems may lack.
    """
    for path in draft.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    draft.rename(target)
    discard_drafts(target)


@contextlib.contextmanager
def unless_outrun(draft: Path, target: Path) -> Iterator[None]:
    """Remove the draft on any failure, which is none if another job has made the target."""
    try:
        yield
    except BaseException as error:
        shutil.rmtree(draft, ignore_errors=True)
        if not (isinstance(error, OSError) and target.exists()):
            raise


def withdraw(target: Path) -> None:
    """Remove a published folder in one step."""
    with contextlib.suppress(FileNotFoundError):
        target.rename(target.with_name(f".{target.name}.{uuid.uuid4().hex}.part"))
    discard_drafts(target)
