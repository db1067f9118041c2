"""One pass over every public kernel path, to be compared between back ends."""

import numpy as np
import skimage.data

import mat_gpu as mg
from mat_gpu.arrays import memory_of, to_numpy
from mat_gpu.drawing.batcher import grey_images
from mat_gpu.medial.scores import MAPS
from mat_gpu.store import sparse
from tests import shapes


def small_ink():
    """A loop, open curves, junctions, a solid block and noise, and then the awkward images."""
    drawing = shapes.ring(5, 8, size=23)[:, :21]
    drawing[0, :9] = drawing[1:4, 17:21] = True
    noise = np.random.default_rng(0).random(drawing.shape) < 0.12
    return np.stack([drawing, noise, np.zeros_like(noise), np.ones_like(noise)])


def far_ink():
    """Two dots, far enough apart to leave the flux table."""
    ink = np.zeros((3, 141), bool)
    ink[0, 0] = ink[2, 139] = True
    return ink


def small_photos():
    return np.stack([skimage.data.astronaut()[y : y + 45 : 3, 170:221:3] for y in (90, 330)])


def ink_results(ink, device=None):
    scores = mg.contour_scores(ink, device=device)
    results = {name: getattr(scores, name) for name in ("ink", "scored", *mg.MEASURES)}
    results["distance"], results["nearest"] = mg.distance_transform(
        ink, return_nearest=True, device=device
    )
    results["flux"] = mg.average_outward_flux(ink, device=device)
    results["skeleton"], results["radius"] = scores.axis.skeleton, scores.axis.radius
    results["discs"] = scores.axis.reconstruct()
    results["on_axis"] = scores.on_axis("mirror")
    results["channels"] = scores.channels()
    results["top"], results["bottom"] = scores.split("separation", 0.3)
    return results


def stored_results(ink, device=None):
    """Codes round, so they come from the same scores on every device."""
    home = memory_of(ink)
    scores = mg.contour_scores(to_numpy(ink), device="cpu")
    maps = {name: home.adopt(getattr(scores, name)) for name in MAPS}
    words, codes = sparse.stack(sparse.to_sparse(mg.ContourScores(**maps, device=device)))
    windows = np.array([[0, 0, 0], [2, 1, 1], [0, 0, 0], [1, 2, 1]], np.int32)
    arrays = map(home.adopt, (words, codes))
    channels = sparse.expand(
        *arrays, ("contour", "taper"), (21, 19), home.adopt(windows), device=device
    )
    return {"words": words, "codes": codes, "channels": channels}


def photo_results(photos, device=None):
    options = {"device": device, "channel_axis": -1}
    return {
        "drawing": mg.line_drawing(photos, min_pixels=3, **options),
        "lines": mg.line_drawing(
            memory_of(photos).adopt(to_numpy(photos[1]) / 255),
            feature="dark_lines",
            size=12,
            min_pixels=3,
            **options,
        ),
        "mixed": mg.line_drawing(
            [photos[0], photos[1, 2:, :11], photos[0, :9, :, :1]],
            size=14,
            aspect="crop",
            min_pixels=3,
            **options,
        ),
        "grey": grey_images(photos[0], mg.Settings(size=6), **options),
        "responses": mg.logical_linear(photos[0, :5, :7], border="zero", **options),
    }


def all_results(device=None, convert=np.asarray):
    parts = {
        "small": ink_results(convert(small_ink()), device),
        "far": ink_results(convert(far_ink()), device),
        "stored": stored_results(convert(small_ink()), device),
        "photo": photo_results(convert(small_photos()), device),
    }
    return {f"{p}_{k}": to_numpy(v) for p, results in parts.items() for k, v in results.items()}


def assert_same(actual, expected, tolerance=0.0):
    """Integer arithmetic must match exactly, and the rest to `tolerance`."""
    assert sorted(actual) == sorted(expected)
    for name in expected:
        a, b = to_numpy(actual[name]), to_numpy(expected[name])
        assert a.dtype == b.dtype, name
        exact = a.dtype.kind != "f" or name.endswith(("distance", "flux", "radius"))
        np.testing.assert_allclose(a, b, rtol=0, atol=0 if exact else tolerance, err_msg=name)
