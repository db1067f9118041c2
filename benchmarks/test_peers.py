"""One thread, real images, one call an image."""

import functools

import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import medial_axis

import mat_gpu as mg
from mat_kernels.edges.filter_bank import filters

cv2, edt, torch = (pytest.importorskip(name) for name in ("cv2", "edt", "torch"))
cv2.setNumThreads(1)
torch.set_num_threads(1)

PHOTOS = {"256x256": ("scenes8/test/*/*.jpg", 25), "800x600": ("artist_scenes/photos/*.jpg", 1)}
DRAWINGS = ["256x256 from photos", "256x256 artist", "800x600 from photos", "800x600 artist"]


@functools.cache
def photos(shared, size):
    pattern, step = PHOTOS[size]
    return [
        mg.read_image(path) for path in sorted(shared.glob(f"data/{pattern}"))[step // 2 :: step]
    ]


@functools.cache
def drawings(shared, name):
    size, source = name.split(" ", 1)
    if source == "from photos":
        return [mg.line_drawing(photo) for photo in photos(shared, size)]
    paths = sorted(shared.glob("data/artist_scenes/png/*/*.png"))[7::30]
    resizing = {"size": 256, "aspect": "crop"} if size == "256x256" else {}
    return [mg.contour_scores(mg.read_drawing(path, **resizing)).ink for path in paths]


def over(function, images):
    def work():
        for image in images:
            function(image)

    return work, len(images)


DISTANCES = {
    "ours": mg.distance_transform,
    "OpenCV": lambda paper: cv2.distanceTransform(paper, cv2.DIST_L2, cv2.DIST_MASK_PRECISE),
    "edt": edt.edt,
    "SciPy": ndimage.distance_transform_edt,
}


@pytest.mark.parametrize("contender", DISTANCES)
@pytest.mark.parametrize("name", DRAWINGS)
def test_distance_transform(clock, shared, name, contender):
    images = drawings(shared, name)
    if contender != "ours":
        images = [(~ink).astype(np.uint8) for ink in images]
    clock(f"distance_transform, {name}", contender, *over(DISTANCES[contender], images))


SCORES = {
    "ours": mg.contour_scores,
    "skimage medial_axis": lambda ink: medial_axis(~ink),
}


@pytest.mark.parametrize("contender", SCORES)
@pytest.mark.parametrize("name", DRAWINGS)
def test_contour_scores(clock, shared, name, contender):
    clock(f"contour_scores, {name}", contender, *over(SCORES[contender], drawings(shared, name)))


@pytest.mark.parametrize("contender", ["ours", "torch conv2d"])
@pytest.mark.parametrize("size", PHOTOS)
def test_line_drawing(clock, shared, size, contender):
    function, images = mg.line_drawing, photos(shared, size)
    if contender != "ours":
        bank = torch.from_numpy(
            np.reshape([filters("edge", k) for k in range(8)], (160, 1, 17, 17))
        )
        function = functools.partial(torch.nn.functional.conv2d, weight=bank, padding=8)
        images = [torch.from_numpy(photo).float().mean(-1)[None, None] for photo in images]
    clock(f"line_drawing, {size}", contender, *over(function, images))
