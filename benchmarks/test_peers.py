"""The headline targets: one thread, one call an image.

The images come from the data folder. Without it they are scikit-image's samples and generated
strokes, and the rows say so.
"""

import functools

import pytest

import mat_gpu as mg
from benchmarks import inputs, peers
from mat_gpu.benchmark import workloads
from tests.conftest import DATA

HAS_DATA = (DATA / "data").is_dir()
PHOTOS = {"256x256": ("scenes8/test/*/*.jpg", 25), "800x600": ("artist_scenes/photos/*.jpg", 1)}
ARTIST = "artist" if HAS_DATA else "generated strokes"
FROM_PHOTOS = "from photos" if HAS_DATA else "from sample photos"
DRAWINGS = [f"{size} {source}" for size in PHOTOS for source in (FROM_PHOTOS, ARTIST)]
TARGETS = {"DIPlib skeleton": 2.5, "scikit-image skeleton": 25}


def sides(size):
    return [*map(int, size.split("x"))]


@functools.cache
def photos(size):
    if not HAS_DATA:
        samples = workloads.load_photos(None, 16 if size == "256x256" else 2)
        return list(workloads.fitted(samples, *sides(size)))
    pattern, step = PHOTOS[size]
    return [mg.read_image(path) for path in sorted(DATA.glob(f"data/{pattern}"))[step // 2 :: step]]


@functools.cache
def drawings(name):
    size, source = name.split(" ", 1)
    if source == FROM_PHOTOS:
        return [mg.line_drawing(photo) for photo in photos(size)]
    width, height = sides(size)
    if HAS_DATA:
        paths = sorted(DATA.glob("data/artist_scenes/png/*/*.png"))[7::30]
        resizing = {"size": 256, "aspect": "crop"} if size == "256x256" else {}
        inks = [mg.read_drawing(path, **resizing) for path in paths]
    else:
        inks = [inputs.sketch(width, strokes=40, seed=seed)[:height] for seed in range(16)]
    return [mg.contour_scores(ink).ink for ink in inks]


def over(stage, contender, images):
    function = getattr(mg, stage) if contender == "ours" else peers.function(contender)
    if contender != "ours":
        images = [peers.prepared(contender, image) for image in images]

    def work():
        for image in images:
            function(image)

    return work, len(images)


@pytest.mark.parametrize("contender", ["ours", *peers.names("distance_transform")])
@pytest.mark.parametrize("name", DRAWINGS)
def test_distance_transform(clock, name, contender):
    work = over("distance_transform", contender, drawings(name))
    clock(f"distance_transform, {name}", contender, *work, target=3)


@pytest.mark.parametrize("is_ours", [True, False])
@pytest.mark.parametrize("peer", TARGETS)
@pytest.mark.parametrize("name", DRAWINGS)
def test_contour_scores(clock, name, peer, is_ours):
    contender = "ours" if is_ours else peer
    work = over("contour_scores", contender, drawings(name))
    clock(f"contour_scores, {name}, {peer.split()[0]}", contender, *work, target=TARGETS[peer])


@pytest.mark.parametrize("is_ours", [True, False])
@pytest.mark.parametrize("peer", peers.names("line_drawing"))
@pytest.mark.parametrize("size", PHOTOS)
def test_line_drawing(clock, size, peer, is_ours):
    contender = "ours" if is_ours else peer
    work = over("line_drawing", contender, photos(size))
    clock(f"line_drawing, {size}, {peer}", contender, *work, target=6)
