"""Checkpoint files: tensors and plain data, which load without running code."""

import dataclasses
import errno
import os
import pickle
from pathlib import Path
from typing import Any

import torch

from mat_gpu.image_files import PathLike
from mat_gpu.settings import Settings
from mat_gpu.whole_files import replacing

FORMAT_VERSION = 1
_FORMAT = "mat_gpu checkpoint"


@dataclasses.dataclass(frozen=True)
class ModelCard:
    """Everything besides its weights that it takes to use a trained network."""

    model: str
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    settings: Settings
    drawings: bool
    crop: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    mixed_precision: bool


def load_tensors(path: PathLike, mmap: bool = False) -> Any:
    """A torch file's tensors and plain data. Anything else is refused, as it could run code."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=mmap)
    except pickle.UnpicklingError:
        raise ValueError(
            f"{path} is not a torch file of tensors and plain data alone; "
            "if you trust it, load it yourself and save its state_dict"
        ) from None
    except (RuntimeError, EOFError, KeyError, IndexError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # a seek before the start
            raise
        raise ValueError(f"{path} is not a whole torch file: {error}") from None


def save_checkpoint(path: Path, card: ModelCard, content: dict[str, Any]) -> None:
    header = {"format": _FORMAT, "format_version": FORMAT_VERSION, "card": dataclasses.asdict(card)}
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(header | content, file)
        file.flush()
        os.fsync(file.fileno())


def load_checkpoint(path: PathLike, mmap: bool = True) -> tuple[ModelCard, dict[str, Any]]:
    """A folder stands for its best.pt."""
    path = Path(path) / "best.pt" if Path(path).is_dir() else path
    content = load_tensors(path, mmap)
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a checkpoint of mat-gpu train")
    if (version := content["format_version"]) > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}; upgrade mat_gpu to read it")
    card = content["card"]
    return ModelCard(**card | {"settings": Settings(**card["settings"])}), content
