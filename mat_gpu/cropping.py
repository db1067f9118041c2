"""Crops and flips for training, drawn for each image. They move pixels and never blend them."""

from collections.abc import Sequence

import torch


def choose_windows(
    sizes: Sequence[tuple[int, int]], crop: tuple[int, int], augment: bool
) -> torch.Tensor:
    """int32, (N, 3): each image's top, left and flip; random with `augment`, or else central."""
    room = torch.tensor(sizes, dtype=torch.int64).reshape(-1, 2) - torch.tensor(crop)
    if (room < 0).any():
        height, width = sizes[int(room.amin(dim=1).argmin())]
        raise ValueError(f"a crop of {crop[1]} x {crop[0]} does not fit in {width} x {height}")
    choices = torch.nn.functional.pad(room + 1, (0, 1), value=2)
    if augment:
        return (torch.randint(1 << 62, choices.shape) % choices).int()
    return torch.nn.functional.pad((room / 2).round(), (0, 1)).int()  # as CenterCrop rounds


def crop_images(images: torch.Tensor, size: int, augment: bool) -> torch.Tensor:
    """Squares of (..., C, H, W) images."""
    *leading, channels, height, width = images.shape
    batch = images.reshape(-1, channels, height, width)
    windows = choose_windows([(height, width)] * len(batch), (size, size), augment)
    if len(batch) == 1:
        top, left, flip = windows[0].tolist()
        part = images[..., top : top + size, left : left + size]
        return part.flip(-1) if flip else part
    top, left, flip = windows.to(images.device, torch.int64, non_blocking=True).T[..., None]
    steps = torch.arange(size, device=images.device)
    rows, columns = top + steps, left + torch.where(flip.bool(), size - 1 - steps, steps)
    pixels = (rows[:, :, None] * width + columns[:, None, :]).flatten(1)
    parts = batch.flatten(2).gather(2, pixels[:, None].expand(-1, channels, -1))
    return parts.reshape(*leading, channels, size, size)
