"""Kernels get bare pointers, so arrays that a caller or a file made are checked or converted."""

import dataclasses

import numpy as np
import pytest

import mat_gpu as mg
from mat_gpu.medial.scores import MAPS
from mat_gpu.store import shards, sparse
from mat_gpu.store.files import StoreError
from tests import shapes


@pytest.fixture(scope="module")
def scores():
    return mg.contour_scores(shapes.scribble(0))


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("shape", [(960, 1200), (120, 96), (2, 96, 120), (96 * 120,)])
def test_maps_of_different_shapes_are_refused(scores, tmp_path, name, shape):
    odd = {name: np.ones(shape, getattr(scores, name).dtype)}
    with pytest.raises(ValueError, match="one shape"):
        dataclasses.replace(scores, **odd)
    mg.save_scores(tmp_path / "a.npz", scores)
    np.savez(tmp_path / "b.npz", **dict(np.load(tmp_path / "a.npz")) | odd)
    with pytest.raises(ValueError, match=r"b\.npz is not a whole .* one shape"):
        mg.load_scores(tmp_path / "b.npz")


def test_an_axis_whose_maps_differ_is_refused(scores):
    with pytest.raises(ValueError, match="one shape"):
        dataclasses.replace(scores.axis, skeleton=scores.ink[:5]).reconstruct()


@pytest.mark.parametrize(("masks", "numbers"), [("bool", ">f4"), ("u1", "f8"), (">i4", ">f8")])
def test_maps_of_other_dtypes_mean_the_same(scores, masks, numbers):
    maps = {n: getattr(scores, n).astype(numbers if n in mg.MEASURES else masks) for n in MAPS}
    other = mg.ContourScores(**maps)
    np.testing.assert_array_equal(other.channels(), scores.channels())
    np.testing.assert_array_equal(other.split("taper", 0.3), scores.split("taper", 0.3))
    np.testing.assert_array_equal(other.on_axis("taper"), scores.on_axis("taper"))


def test_a_split_ranks_negative_and_infinite_values(scores):
    values = np.random.default_rng(0).normal(size=scores.ink.shape).astype(np.float32)
    values.flat[np.flatnonzero(scores.ink)[:4]] = [np.inf, -np.inf, 0.0, -0.0]
    signed = dataclasses.replace(scores, taper=values, scored=scores.ink)
    for fraction in (0.1, 0.5, 0.9):
        top, bottom = signed.split("taper", fraction)
        assert top.sum() == int(fraction * scores.ink.sum() + 0.5)
        assert values[top].min() >= values[bottom].max() and ((top ^ bottom) == scores.ink).all()


def test_big_endian_and_unaligned_photos():
    photo = (shapes.scribble(0) * 60000).astype(np.uint16)
    unaligned = np.frombuffer(b"\0" + photo.tobytes(), np.uint16, offset=1).reshape(photo.shape)
    for other in (photo.astype(">u2"), unaligned):
        np.testing.assert_array_equal(mg.logical_linear(other), mg.logical_linear(photo))


@pytest.mark.parametrize(
    "damage",
    [
        lambda image: image._replace(codes=image.codes[:3]),
        lambda image: image._replace(words=image.words | -1),
        lambda image: image._replace(width=4000),
        lambda image: image._replace(width=-5),
    ],
)
def test_a_stored_row_that_contradicts_itself_is_refused_despite_its_checksum(
    scores, tmp_path, damage
):
    [image] = sparse.to_sparse(mg.contour_scores(scores.ink[None]))
    entries = [shards.Entry(0, "a", 0, (0, 0), 0, own) for own in (image, damage(image))]
    shards.write_rows(tmp_path, entries)
    rows = shards.Rows(tmp_path / shards.ROWS, 0)
    np.testing.assert_array_equal(rows.read(0)[0].codes, image.codes)
    with pytest.raises(StoreError, match=r"damaged \(a row of"):
        rows.read(1)


def test_expanding_trusts_neither_counts_nor_windows():
    words, codes = np.full((1, 3000, 90), -1, np.int32), np.ones((1, 2, 4), np.uint8)
    assert sparse.expand(words, codes, ("contour",), (3000, 2880)).sum() == 2
    for window in ([-(10**6), 0, 0], [10**6, 0, 0], [0, 10**6, 1]):
        assert not sparse.expand(words, codes, ("contour",), (9, 9), np.int32([window])).any()
    for arrays in [(words, codes[..., :2]), (words.astype(np.int8), codes), (words, codes[:0])]:
        with pytest.raises(ValueError, match="one batch"):
            sparse.expand(*arrays, ("contour",), (9, 9))
