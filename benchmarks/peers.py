"""Other libraries' nearest equivalents, on one thread. Each takes what ours takes."""

import functools

import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from mat_kernels.edges.filter_bank import filters

cv2, edt, torch = (pytest.importorskip(name) for name in ("cv2", "edt", "torch"))
cv2.setNumThreads(1)
torch.set_num_threads(1)

#: These take the paper as uint8, and making it is not counted.
DISTANCES = {
    "OpenCV": lambda paper: cv2.distanceTransform(paper, cv2.DIST_L2, cv2.DIST_MASK_PRECISE),
    "edt": edt.edt,
    "SciPy": ndimage.distance_transform_edt,
}


def paper_of(ink):
    return (~ink).astype(np.uint8)


def medial_axis(ink):
    return morphology.medial_axis(~ink)


def laplacian_of_distance(ink):
    """The usual stand-in for the flux."""
    return cv2.Laplacian(DISTANCES["OpenCV"](paper_of(ink)), cv2.CV_32F)


def grey_tensor(photo):
    return torch.from_numpy(photo).float().mean(-1)[None, None]


@functools.cache
def _bank():
    return torch.from_numpy(np.reshape([filters("edge", k) for k in range(8)], (160, 1, 17, 17)))


def conv2d(grey):
    return torch.nn.functional.conv2d(grey, _bank(), padding=8)


def conv2d_in_strips(grey):
    """Its best case: each strip's result is small enough to reuse the last one's memory."""
    padded, rows = torch.nn.functional.pad(grey, [8] * 4), max(2**14 // grey.shape[-1], 1)
    for top in range(0, grey.shape[-2], rows):
        torch.nn.functional.conv2d(padded[..., top : top + rows + 16, :], _bank())
