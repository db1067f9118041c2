"""Comparing a GPU with the CPU on sample photos."""

from typing import Any, NamedTuple

import numpy as np

from mat_gpu.drawing.photo import line_drawing
from mat_gpu.medial.fields import distance_transform
from mat_gpu.medial.scores import MEASURES, contour_scores


class Check(NamedTuple):
    name: str
    error: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.error <= self.limit


def check_corridor(device: Any) -> list[Check]:
    """Two straight lines 20 pixels apart have scores that are known exactly."""
    ink = np.zeros((23, 24), bool)
    ink[[1, 21]] = True
    scores = contour_scores(ink, device=device)
    return [
        Check(f"{measure} of a corridor", abs(float(getattr(scores, measure)[1, 12]) - exact), 1e-5)
        for measure, exact in zip(MEASURES, (0.9, 1, 1, 1), strict=True)
    ]


def sample_photos() -> np.ndarray:
    from skimage import data

    return np.stack([photo[::2, ::2] for photo in (data.camera(), data.astronaut()[..., 1])])


def compare_with_cpu(device: Any, photos: np.ndarray) -> list[Check]:
    """Integer stages must agree exactly, and floating-point ones to rounding."""
    ink, their_ink = (line_drawing(photos, device=d) for d in ("cpu", device))
    ours, theirs = (contour_scores(ink, device=d) for d in ("cpu", device))
    nearest = [distance_transform(ink, return_nearest=True, device=d)[1] for d in ("cpu", device)]

    def differing(name: str, a: np.ndarray, b: np.ndarray) -> Check:
        return Check(f"{name}: values that differ", int((a != b).sum()), 0)

    mismatch = (ink ^ their_ink).sum() / max(ink.sum() + their_ink.sum(), 1)
    return [
        Check("line drawing: 1 - F", float(mismatch), 1e-3),
        differing("nearest ink", *nearest),
        differing("flux", ours.axis.flux, theirs.axis.flux),
        differing("skeleton", ours.axis.skeleton, theirs.axis.skeleton),
        differing("scored ink", ours.scored, theirs.scored),
        *(
            Check(
                f"{m}: largest difference", abs(getattr(ours, m) - getattr(theirs, m)).max(), 2e-3
            )
            for m in MEASURES
        ),
    ]
