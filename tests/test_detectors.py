import csv
import itertools
import json

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import mat_gpu as mg
from mat_gpu.training.experiments import boundaries
from tests.datasets import encoded, photo, run, write

RADII = np.hypot(*np.ogrid[-40:40, -45:45])
DISC = np.where(RADII < 25, 200, 60).astype(np.uint8)


def assert_is_the_rim(ink, radius=25, slack=1.6):
    radii = np.hypot(*(np.argwhere(ink) - np.array(ink.shape) / 2).T)
    assert np.abs(radii - radius).max() < slack
    assert ndimage.label(~ink)[1] == 2 and ink.sum() < 6.3 * radius  # closed and thin


def slope(grey):
    return ndimage.gaussian_gradient_magnitude(grey.astype(float), 1.5)


def test_canny():
    assert_is_the_rim(mg.line_drawing(DISC, method="canny"))
    batch = mg.line_drawing(np.stack([DISC, DISC * 0]), method="canny", size=40, sigma=1)
    assert_is_the_rim(batch[0], 12.5)
    assert not batch[1].any()


@pytest.mark.parametrize("unit", [1e-3, 1, 255])
def test_an_edge_map_in_any_unit(unit):
    assert_is_the_rim(mg.line_drawing(DISC, method=slope(DISC) * unit))
    assert_is_the_rim(mg.line_drawing(DISC, method=slope(DISC) * unit, size=40), 12.5)


def test_thick_blank_and_wrong_maps():
    assert_is_the_rim(mg.line_drawing(DISC, method=np.abs(RADII - 25) < 2))
    assert_is_the_rim(mg.line_drawing(DISC, method=255 - slope(DISC)))
    assert not mg.line_drawing(DISC, method=np.ones_like(DISC)).any()
    for wrong, cause in ((DISC.T, "shape"), (DISC * np.nan, "NaN")):
        with pytest.raises(ValueError, match=cause):
            mg.line_drawing(DISC, method=wrong)


def test_a_callable_gets_resized_rgb_of_the_callers_kind():
    def detector(rgb):
        assert rgb.shape == (40, 45, 3) and rgb.dtype == np.float32 and 0.7 < rgb.max() < 0.8
        return slope(rgb[..., 0])

    assert_is_the_rim(mg.line_drawing(DISC, method=detector, size=40), 12.5)
    torch = pytest.importorskip("torch")
    colours = torch.tensor(np.stack([DISC * 0, DISC, DISC * 0]))[None]
    ink = mg.line_drawing(
        colours, method=lambda rgb: torch.tensor(slope(rgb[0, 1].numpy()))[None, None]
    )
    assert_is_the_rim(ink[0].numpy())


def tiny_forest(path):
    """One stump: an edge at the patch's centre if the gradient there is strong."""
    options = {"stride": 2, "shrinkNumber": 2, "patchSize": 32, "patchInnerSize": 16}
    options |= {"numberOfGradientOrientations": 4, "gradientSmoothingRadius": 0}
    options |= {"regFeatureSmoothingRadius": 2, "ssFeatureSmoothingRadius": 8}
    options |= {"gradientNormalizationRadius": 4, "selfsimilarityGridSize": 5}
    options |= {"numberOfTrees": 1, "numberOfTreesToEvaluate": 1}
    centre = [16 * y + x for y in range(7, 11) for x in range(7, 11)]
    forest = {"childs": [[2, 0, 0]], "featureIds": [[3 * 256 + 8 * 16 + 8, 0, 0]]}
    forest |= {
        "thresholds": [[0.1, 0.0, 0.0]],
        "edgeBoundaries": [[0, 0, 0, 16]],
        "edgeBins": [centre],
    }
    path.write_text(json.dumps({"options": options} | forest))
    return path


def test_the_structured_forest(tmp_path):
    pytest.importorskip("cv2.ximgproc")
    options = {"method": "structured_forest", "edge_model": tiny_forest(tmp_path / "forest.json")}
    assert_is_the_rim(mg.line_drawing(DISC, **options), slack=3)
    with pytest.raises(ValueError, match="needs edge_model"):
        mg.line_drawing(DISC, method="structured_forest")
    for content in ("junk", "{}"):
        options["edge_model"] = (
            write(tmp_path, {f"{len(content)}.json": content}) / f"{len(content)}.json"
        )
        with pytest.raises(ValueError, match="not a structured forest"):
            mg.line_drawing(DISC, **options)


def test_a_result_saved_before_the_detectors_settings_opens(tmp_path):
    scores = mg.contour_scores(mg.line_drawing(photo(0)), window=7)
    mg.save_scores(tmp_path / "a.npz", scores)
    arrays = dict(np.load(tmp_path / "a.npz"))
    settings = json.loads(arrays["settings"].item())
    del settings["sigma"], settings["edge_model"]
    np.savez(tmp_path / "b.npz", **arrays | {"settings": json.dumps(settings)})
    assert mg.load_scores(tmp_path / "b.npz").settings == scores.settings


points = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=5, unique=True)


@given(points, points)
def test_matching_pairs_as_many_as_any_assignment(found, true):
    def pairs(order):
        return sum(
            a is not None and np.hypot(a[0] - b[0], a[1] - b[1]) <= 2
            for a, b in zip(order, true, strict=False)
        )

    most = max(map(pairs, itertools.permutations(found + [None] * (len(true) - len(found)))))
    matched = boundaries.match(*(np.reshape(p, (-1, 2)) for p in (found, true)), 2)
    assert len(set(matched)) == len(matched) == most


def test_a_doubled_line_gets_half_the_precision():
    truth, ink = np.zeros((2, 400, 400), bool)
    truth[50, :100] = ink[[49, 52], :100] = True
    counts = np.array(boundaries.count_matches(ink, [truth, truth]))
    assert boundaries.precision_recall_f(counts) == pytest.approx((0.5, 1, 2 / 3))


def test_the_edges_experiment(tmp_path, monkeypatch):
    disc = np.pad(DISC, 50, "edge")
    rim = mg.contour_scores(mg.outline(disc > 100)).ink
    write(
        tmp_path,
        {f"images/{split}/{split}.png": encoded(disc, "png") for split in ("train", "val")},
    )
    write(tmp_path, {f"shifted/{s}.png": encoded(np.roll(rim, 9), "png") for s in ("train", "val")})
    write(
        tmp_path, {"groundTruth/val/val.png": encoded(~rim, "png"), "groundTruth/train/.keep": ""}
    )
    people = np.array([[{"Boundaries": rim.astype(np.uint8)}] * 2])
    scipy.io.savemat(tmp_path / "groundTruth/train/train.mat", {"groundTruth": people})
    command = (
        "experiment",
        "edges",
        tmp_path,
        "-o",
        tmp_path / "out",
        "--maps",
        tmp_path / "shifted",
    )
    assert "Skipping structured_forest" in run(*command)
    monkeypatch.setattr(boundaries, "count_matches", None)
    run(*command, "--conditions", "canny")
    with (tmp_path / "out/results.csv").open() as file:
        f = {row["condition"]: float(row["mean"]) for row in csv.DictReader(file)}
    assert f["logical_linear"] > 0.9 and f["canny"] > 0.9 and 0 < f["shifted"] < 0.3
