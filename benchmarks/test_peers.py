"""The headline targets: one thread, real images, one call an image."""

import functools

import pytest

import mat_gpu as mg
from benchmarks import peers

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


@pytest.mark.parametrize("contender", ["ours", *peers.DISTANCES])
@pytest.mark.parametrize("name", DRAWINGS)
def test_distance_transform(clock, shared, name, contender):
    function, images = mg.distance_transform, drawings(shared, name)
    if contender != "ours":
        function, images = peers.DISTANCES[contender], [*map(peers.paper_of, images)]
    clock(f"distance_transform, {name}", contender, *over(function, images), target=3)


@pytest.mark.parametrize("contender", ["ours", "skimage medial_axis"])
@pytest.mark.parametrize("name", DRAWINGS)
def test_contour_scores(clock, shared, name, contender):
    function = mg.contour_scores if contender == "ours" else peers.medial_axis
    clock(f"contour_scores, {name}", contender, *over(function, drawings(shared, name)), target=25)


@pytest.mark.parametrize("contender", ["ours", "torch conv2d"])
@pytest.mark.parametrize("strips", [False, True])
@pytest.mark.parametrize("size", PHOTOS)
def test_line_drawing(clock, shared, size, strips, contender):
    function, images = mg.line_drawing, photos(shared, size)
    if contender != "ours":
        function = peers.conv2d_in_strips if strips else peers.conv2d
        images = [*map(peers.grey_tensor, images)]
    case = f"line_drawing, {size}" + ", the peer in strips" * strips
    clock(case, contender, *over(function, images), target=6)
