"""Other libraries' nearest equivalents of our functions, on one CPU thread."""

import contextlib
import importlib
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mat_gpu.threads import get_threads, set_threads
from mat_kernels.edges.filter_bank import ORIENTATIONS, RADIUS, filters

#: The functions that get and set a library's number of threads. The other peers use one anyway.
_THREAD_FUNCTIONS = {
    "torch": ("get_num_threads", "set_num_threads"),
    "cv2": ("getNumThreads", "setNumThreads"),
    "diplib": ("GetNumberOfThreads", "SetNumberOfThreads"),
}


class Peer(NamedTuple):
    #: Our function that it stands beside.
    stage: str
    name: str
    module: str
    #: Given the module, this returns the function to time.
    load: Callable[[Any], Callable]
    #: From what our function takes to what the peer's does. This is not timed.
    prepare: Callable[[np.ndarray], Any]

    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.module.partition(".")[0]) is not None

    def function(self) -> Callable:
        return self.load(importlib.import_module(self.module))


@contextlib.contextmanager
def on_one_thread() -> Iterator[None]:
    """Holds us and every installed peer to one thread, and then gives each its own number back."""
    controls = [(get_threads, set_threads)]
    for name, (getter, setter) in _THREAD_FUNCTIONS.items():
        if importlib.util.find_spec(name):
            module = importlib.import_module(name)
            controls.append((getattr(module, getter), getattr(module, setter)))
    with contextlib.ExitStack() as stack:
        for get_count, set_count in controls:
            stack.callback(set_count, get_count())
            set_count(1)
        yield


def _paper(ink: np.ndarray) -> np.ndarray:
    return (~ink).astype(np.uint8)


def _opencv(cv2: Any) -> Callable:
    return lambda paper: cv2.distanceTransform(paper, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _grey(photo: np.ndarray) -> np.ndarray:
    return photo.mean(axis=-1, dtype=np.float32)[None, None]


def _filter_bank(torch: Any) -> Any:
    weights = np.array([filters("edge", orientation) for orientation in range(ORIENTATIONS)])
    return torch.from_numpy(weights.reshape(-1, 1, *weights.shape[-2:]))


def _conv2d(torch: Any) -> Callable:
    bank = _filter_bank(torch)
    return lambda grey: torch.conv2d(torch.from_numpy(grey), bank, padding=RADIUS)


def _conv2d_in_strips(torch: Any) -> Callable:
    """Its best case: each strip's result is small enough to reuse the last one's memory."""
    bank = _filter_bank(torch)

    def convolve(grey: np.ndarray) -> None:
        padded = torch.nn.functional.pad(torch.from_numpy(grey), [RADIUS] * 4)
        rows = max(2**14 // grey.shape[-1], 1)
        for top in range(0, grey.shape[-2], rows):
            torch.conv2d(padded[..., top : top + rows + 2 * RADIUS, :], bank)

    return convolve


#: The skeletons come without scores, and the filters' sums without a drawing.
PEERS = (
    Peer("line_drawing", "torch conv2d", "torch", _conv2d, _grey),
    Peer("line_drawing", "torch conv2d in strips", "torch", _conv2d_in_strips, _grey),
    Peer("distance_transform", "OpenCV", "cv2", _opencv, _paper),
    Peer("distance_transform", "edt", "edt", lambda edt: edt.edt, _paper),
    Peer(
        "distance_transform", "SciPy", "scipy.ndimage", lambda m: m.distance_transform_edt, _paper
    ),
    Peer("contour_scores", "DIPlib skeleton", "diplib", lambda m: m.EuclideanSkeleton, np.invert),
    Peer(
        "contour_scores",
        "scikit-image skeleton",
        "skimage.morphology",
        lambda m: m.medial_axis,
        np.invert,
    ),
)
