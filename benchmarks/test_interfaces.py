"""The same work, from photos to channels, through each interface."""

import numpy as np
import pytest
from PIL import Image

import mat_gpu as mg
from benchmarks import inputs

torch = pytest.importorskip("torch")
BATCHES = {64: 64, 256: 8, 1024: 2}


def channels(photos):
    return mg.contour_scores(mg.line_drawing(photos)).channels()


def as_tensor(photos):
    return torch.from_numpy(photos).permute(0, 3, 1, 2).contiguous()


def transform():
    return pytest.importorskip("mat_gpu.transforms").ContourChannels()


#: What makes the function, and what makes its list of inputs from a batch.
INTERFACES = {
    "NumPy, one by one": (lambda: channels, list),
    "torch batch": (lambda: channels, lambda photos: [as_tensor(photos)]),
    "torch, one by one": (lambda: channels, lambda photos: [*as_tensor(photos)]),
    "transform, float batch": (transform, lambda photos: [as_tensor(photos) / 255]),
    "transform, PIL images": (transform, lambda photos: [*map(Image.fromarray, photos)]),
}


@pytest.mark.parametrize("contender", ["ours", "floor: a NumPy batch"])
@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("side", BATCHES)
def test_photos_to_channels(clock, side, interface, contender):
    photos = np.stack([inputs.photo(side)] * BATCHES[side])
    make, prepare = INTERFACES[interface]
    function, items = (make(), prepare(photos)) if contender == "ours" else (channels, [photos])
    case = f"photos to channels, {interface}, {side}x{side}"
    clock(case, contender, lambda: [*map(function, items)], len(photos), rounds=5)
