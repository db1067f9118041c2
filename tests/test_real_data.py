"""The authors' outputs, the Artist Scene drawings and ordinary files. `-s` prints the figures."""

import numpy as np
import pytest
from PIL import Image
from scipy.stats import spearmanr

import mat_gpu as mg
from tests import slow


def files(folder, pattern):
    found = sorted(folder.glob(pattern))
    assert found
    return found


def report(name, values):
    print(f"\n{name}: {np.round(values, 5)}")
    return values


@pytest.fixture(scope="module")
def artist(shared):
    return [mg.read_drawing(path) for path in files(shared, "data/artist_scenes/png/*/*.png")]


def test_responses_and_drawings_match_the_authors(shared):
    errors, agreement = [], []
    for case in map(np.load, files(shared, "reference/logical_linear/*.npz")):
        errors.append(abs(mg.logical_linear(case["grey"], border="zero") - case["edge"]).max())
        if "line_pos" in case:
            lines = np.concatenate([case["line_pos"], case["line_neg"]])
            errors.append(abs(mg.logical_linear(case["grey"], "line", border="zero") - lines).max())
        ink = mg.line_drawing(case["grey"], low=0.008, high=0.02, raise_contrast=False)
        agreement.append(slow.f_measure(ink, case["drawing"]))
    assert max(report("response errors", errors)) <= 5e-4
    assert min(report("drawing F", agreement)) >= 0.97


def test_skeletons_and_scores_match_the_authors(shared):
    rows = []
    for case in map(np.load, files(shared, "reference/medial_axis/*.npz")):
        scores = mg.contour_scores(case["ink"])
        pairs = [(getattr(scores, m), case[f"contour_{m}"]) for m in ("separation", "parallelism")]
        ranks = [spearmanr(ours[scores.ink], theirs[scores.ink])[0] for ours, theirs in pairs]
        rows.append([slow.f_measure(scores.axis.skeleton, case["skeleton"], 2), *ranks])
    assert (report("skeleton F, Spearman", np.mean(rows, axis=0)) >= [0.93, 0.7, 0.6]).all()


def test_artist_ink_is_scored_and_channels_are_spread(artist):
    shares, channels = [], []
    for scores in map(mg.contour_scores, artist):
        shares.append(scores.scored.sum() / scores.ink.sum())
        channels.append(scores.channels(*mg.MEASURES)[:, scores.ink])
    assert report("scored ink: mean, least", [np.mean(shares), min(shares)])[0] >= 0.99
    each = [np.ptp(np.percentile(c, [25, 75], axis=1), axis=0) for c in channels]
    pooled = np.ptp(np.percentile(np.hstack(channels), [25, 75], axis=1), axis=0)
    assert (
        report("channel IQR: pooled, mean of drawings", np.array([pooled, np.mean(each, 0)])).min()
        >= 0.25
    )


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.transpose])
def test_scores_are_steady_when_a_drawing_is_turned(artist, turn):
    rows = []
    for ink in artist:
        plain, turned = mg.contour_scores(ink), mg.contour_scores(turn(ink))
        either = plain.ink | turn(turned.ink)
        pairs = [(getattr(plain, m), turn(getattr(turned, m))) for m in mg.MEASURES]
        rows.append([spearmanr(a[either], b[either])[0] for a, b in pairs])
    assert (report(turn.__name__, np.mean(rows, axis=0)) >= [0.98, 0.95, 0.85, 0.85]).all()


def test_artist_files_are_read_exactly(shared, artist):
    paths = files(shared, "data/artist_scenes/png/*/*.png")
    changed = [
        (ink == np.asarray(Image.open(path))).sum() for ink, path in zip(artist, paths, strict=True)
    ]
    assert max(changed) == 0


def test_scene_photos_get_about_eight_percent_ink(shared):
    ink = mg.line_drawing(
        np.stack([*map(mg.read_image, files(shared, "data/scenes8/test/*/*.jpg"))])
    )
    assert 0.07 < report("mean ink", ink.mean()) < 0.1 and ink.any(axis=(1, 2)).all()


def test_photos_are_told_from_drawings(shared):
    def share_of_drawings(pattern):
        return np.mean([mg.looks_like_drawing(mg.read_image(p)) for p in files(shared, pattern)])

    assert (
        report("drawings taken for drawings", share_of_drawings("data/artist_scenes/png/*/*")) == 1
    )
    assert report("photos taken for drawings", share_of_drawings("data/scenes8/test/*/*")) < 0.01


def test_every_sample_format_is_read(shared):
    paths = [
        p for p in files(shared, "data/image_formats/*/*") if p.suffix not in ("", ".txt", ".md")
    ]
    assert len(paths) > 190
    for path in paths:
        image = mg.read_image(path)
        assert image.dtype == np.uint8 and image.shape[2:] in ((), (3,)), path
        if image.size < 1e6:
            assert mg.read_drawing(path).shape == image.shape[:2], path


@pytest.mark.parametrize(
    ("pattern", "tolerance"),
    [
        ("exif_orientation/Portrait_*.jpg", 3),
        ("pillow/hopper.*", 3),
        ("pillow/pil_sample_*.jpg", 15),
        ("pngsuite/bas?0g16.png", 0),
        ("pngsuite/tb[bgrw]n[23]*.png", 3),
    ],
)
def test_one_picture_in_many_formats_looks_the_same(shared, pattern, tolerance):
    paths = files(shared / "data" / "image_formats", pattern)
    images = [Image.fromarray(mg.read_image(path)).convert("L") for path in paths]
    small = np.array([image.resize((16, 16), Image.Resampling.BOX) for image in images], float)
    assert len(paths) > 1 and abs(small - small[0]).mean(axis=(1, 2)).max() <= tolerance
