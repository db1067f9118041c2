"""What a network's channels may be."""

import re
from collections.abc import Sequence

from mat_gpu.settings import check_choice
from mat_kernels.medial.scores import MEASURES

SCORED_CHANNELS = ("contour", *MEASURES)
CONTROLS = ("shuffled", "intensity", "gradient", "curvature")
COLOURS = ("red", "green", "blue")
#: A store, or a drawing, cannot give these.
PHOTO_CHANNELS = ("intensity", "gradient", *COLOURS)


def check_channels(names: str | Sequence[str], has_photos: bool = True) -> tuple[str, ...]:
    """Also takes "photos", and names joined by "+" or ","."""
    names = COLOURS if names == "photos" else names
    names = tuple(re.split(r"\s*[+,]\s*", names.strip()) if isinstance(names, str) else names)
    if not names:
        raise ValueError("name at least one channel")
    for name in names:
        check_choice("a channel", name, (*SCORED_CHANNELS, *CONTROLS, *COLOURS))
    if not has_photos and needs_photos(names):
        raise ValueError(
            f"{'+'.join(names)} needs the photos themselves, which drawings and stores do not hold"
        )
    return names


def needs_photos(names: Sequence[str]) -> bool:
    return not set(names).isdisjoint(PHOTO_CHANNELS)


def three_channels(names: str | Sequence[str]) -> tuple[str, ...]:
    """Fewer than three are filled up with the contours, as in the paper's tables."""
    names = check_channels(names)
    if len(names) > 3:
        raise ValueError(f"a network takes three channels, not {'+'.join(names)}")
    return ("contour",) * (3 - len(names)) + names
