"""Every function on arrays and image files, from 64x64 to 4096x4096. It needs no data folder."""

import functools
import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, segmentation

import mat_gpu as mg
from benchmarks import inputs, peers
from mat_gpu.medial.scores import MAPS

SIDES = [64, 256, 1024, 4096]
SKELETON = "DIPlib skeleton"


@pytest.fixture
def race(clock, side, contender):
    """Times the contender's function on an image, often enough for small ones to register."""

    def run(case, function, image, target=None):
        repeats, slow = max(256 // side, 1) ** 2, side == 4096 and contender.startswith("sk")
        rounds = 7 if side < 1024 else 1 if slow else 3

        def work():
            for _ in range(repeats):
                function(image)

        clock(f"{case}, {side}x{side}", contender, work, repeats, rounds=rounds, target=target)

    return run


def each_contender(table):
    pairs = [(name, contender) for name, own in table.items() for contender in own]
    return pytest.mark.parametrize(("name", "contender"), pairs)


@pytest.mark.parametrize("contender", ["ours", "OpenCV", "edt"])
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("kind", inputs.USUAL + inputs.AWKWARD)
def test_distance_transform(race, kind, side, contender):
    function, image = mg.distance_transform, inputs.ink(kind, side)
    if contender != "ours":
        function, image = peers.function(contender), peers.prepared(contender, image)
    race(f"distance_transform, {kind}", function, image, 3 if kind in inputs.USUAL else 1)


OF_INK = {
    "contour_scores": {
        "ours": mg.contour_scores,
        SKELETON: functools.partial(peers.call, SKELETON),
    },
    "medial_axis": {"ours": mg.medial_axis, "floor: contour_scores": mg.contour_scores},
    "average_outward_flux": {
        "ours": mg.average_outward_flux,
        "OpenCV distance and Laplacian": peers.laplacian_of_distance,
    },
}


@each_contender(OF_INK)
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("kind", inputs.USUAL)
def test_of_ink(race, kind, side, name, contender):
    race(f"{name}, {kind}", OF_INK[name][contender], inputs.ink(kind, side))


@pytest.mark.parametrize("contender", ["ours", SKELETON])
@pytest.mark.parametrize("side", [256, 1024])
@pytest.mark.parametrize("kind", inputs.AWKWARD)
def test_scores_of_awkward_ink(race, kind, side, contender):
    race(f"contour_scores, {kind}", OF_INK["contour_scores"][contender], inputs.ink(kind, side))


def numpy_channels(scores):
    """The same kind of curve, on the ink alone."""
    out = np.zeros((3, *scores.ink.shape), np.float32)
    out[0] = scores.ink
    for channel, values in zip(out[1:], (scores.separation, scores.mirror), strict=True):
        own = np.maximum(values[scores.ink], 1e-6)
        channel[scores.ink] = 0.1 + 0.9 / (1 + (5 * (1 - own) / own) ** 0.8)


def numpy_split(scores):
    top = scores.ink & (scores.mirror >= np.median(scores.mirror[scores.ink]))
    return top, scores.ink ^ top


def numpy_summary(scores):
    values = (getattr(scores, measure)[scores.scored] for measure in mg.MEASURES)
    return scores.ink.sum(), [(own.mean(), own.std()) for own in values]


OF_SCORES = {
    "channels": {"ours": lambda scores: scores.channels(), "NumPy": numpy_channels},
    "split": {"ours": lambda scores: scores.split("mirror"), "NumPy, inexact": numpy_split},
    "summary": {"ours": lambda scores: scores.summary(), "NumPy": numpy_summary},
    "on_axis": {
        "ours": lambda scores: scores.on_axis("mirror"),
        "floor: contour_scores": lambda scores: mg.contour_scores(scores.ink),
    },
    "reconstruct": {
        "ours": lambda scores: scores.axis.reconstruct(),
        "floor: medial_axis": lambda scores: mg.medial_axis(scores.ink),
    },
    "branches": {
        "ours": lambda scores: scores.axis.branches(),
        "floor: SciPy label and find_objects": lambda scores: ndimage.find_objects(
            ndimage.label(scores.axis.skeleton, np.ones((3, 3)))[0]
        ),
    },
}


@functools.lru_cache(1)
def scores_of(kind, side):
    return mg.contour_scores(inputs.ink(kind, side))


@each_contender(OF_SCORES)
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("kind", ["sketch", "texture"])
def test_of_scores(race, kind, side, name, contender):
    race(f"{name}, {kind}", OF_SCORES[name][contender], scores_of(kind, side))


def conv2d(photo):
    peers.call("torch conv2d in strips", photo)


def pillow_resize_first(photo):
    grey = Image.fromarray(photo).convert("L").resize((48, 48), Image.Resampling.BILINEAR)
    return mg.line_drawing(np.asarray(grey))


OF_PHOTOS = {
    "line_drawing": {"ours": mg.line_drawing, "torch conv2d in strips": conv2d},
    "logical_linear": {"ours": mg.logical_linear, "torch conv2d in strips": conv2d},
    "line_drawing at size 48": {
        "ours": functools.partial(mg.line_drawing, size=48),
        "floor: resizing with Pillow first": pillow_resize_first,
    },
    "line_drawing by Canny": {
        "ours": functools.partial(mg.line_drawing, method="canny"),
        "floor: skimage canny": lambda photo: feature.canny(photo[..., 1] / np.float32(255), 2),
    },
}


@each_contender(OF_PHOTOS)
@pytest.mark.parametrize("side", SIDES)
def test_of_photos(race, side, name, contender):
    race(f"{name}, photo", OF_PHOTOS[name][contender], inputs.photo(side))


def sauvola(picture):
    grey = np.atleast_3d(picture)[..., 0]
    return grey < filters.threshold_sauvola(grey)


OF_PICTURES = {
    "as_ink": {"ours": mg.as_ink, "skimage threshold_sauvola": sauvola},
    "looks_like_drawing": {"ours": mg.looks_like_drawing, "floor: as_ink": mg.as_ink},
}


@each_contender(OF_PICTURES)
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("kind", ["clean", "scan"])
def test_of_pictures(race, kind, side, name, contender):
    race(f"{name}, {kind}", OF_PICTURES[name][contender], inputs.picture(kind, side))


@pytest.mark.parametrize("contender", ["ours", "skimage find_boundaries"])
@pytest.mark.parametrize("side", SIDES)
def test_outline(race, side, contender):
    function = mg.outline if contender == "ours" else segmentation.find_boundaries
    race("outline", function, inputs.photo(side)[..., 0] > 100)


@pytest.mark.parametrize("contender", ["ours", "floor: Pillow"])
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", ["read_image", "read_drawing"])
def test_reading(race, tmp_path, name, side, contender):
    is_photo = name == "read_image"
    path = tmp_path / ("a.jpg" if is_photo else "a.png")
    Image.fromarray(inputs.photo(side) if is_photo else inputs.picture("clean", side)).save(path)
    pillow = lambda path: np.array(Image.open(path))  # noqa: E731
    race(name, getattr(mg, name) if contender == "ours" else pillow, path)


def numpy_save(path, scores):
    np.savez_compressed(path, **{name: getattr(scores, name) for name in MAPS})


@pytest.mark.parametrize("contender", ["ours", "NumPy savez_compressed"])
@pytest.mark.parametrize("side", SIDES)
def test_save_scores(race, tmp_path, side, contender):
    save = mg.save_scores if contender == "ours" else numpy_save
    race("save_scores", functools.partial(save, tmp_path / "a.npz"), scores_of("scene", side))


@pytest.mark.parametrize("contender", ["ours", "floor: NumPy load"])
@pytest.mark.parametrize("side", SIDES)
def test_load_scores(race, tmp_path, side, contender):
    mg.save_scores(tmp_path / "a.npz", scores_of("scene", side))
    load = mg.load_scores if contender == "ours" else lambda path: dict(np.load(path))
    race("load_scores", load, tmp_path / "a.npz")


@pytest.mark.parametrize("contender", ["ours", "floor: six imshows"])
@pytest.mark.parametrize("side", [256, 4096])
def test_plot(race, side, contender):
    def draw(scores):
        figure = Figure(figsize=(12, 8))
        if contender == "ours":
            mg.plot(scores, figure=figure)
        else:
            for axes in figure.subplots(2, 3).flat:
                axes.imshow(scores.mirror)
        figure.savefig(io.BytesIO(), format="png")

    race("plot", draw, scores_of("scene", side))
