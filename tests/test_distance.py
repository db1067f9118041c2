import itertools

import numpy as np
import pytest
from hypothesis import given, settings

import mat_gpu as mg
from mat_gpu.batches import run_on_maps
from mat_kernels.masks import load_mask, store_mask
from mat_kernels.medial.distance import nearest_ink
from mat_kernels.medial.flux import screen_flux
from tests import shapes, slow
from tests.strategies import masks


def assert_exact(ink, distance, nearest):
    squared, feet = slow.nearest(ink)
    np.testing.assert_array_equal(nearest, feet)
    np.testing.assert_array_equal(distance, np.sqrt(squared.astype(np.float32)))


@given(masks())
def test_distances_and_nearest_points_equal_brute_force(ink):
    assert_exact(ink, *mg.distance_transform(ink, return_nearest=True))


@pytest.mark.parametrize("shape", [*itertools.product((1, 2, 3), repeat=2), (1, 9), (9, 1)])
def test_every_tiny_image(shape):
    every = np.array(list(itertools.product((False, True), repeat=shape[0] * shape[1])))
    ink = every[1:].reshape(-1, *shape)
    for case in zip(ink, *mg.distance_transform(ink, return_nearest=True), strict=True):
        assert_exact(*case)


@pytest.mark.parametrize("shape", [(1, 16384), (16384, 1), (5, 16384), (16384, 40), (1500, 1400)])
def test_sparse_ink_across_the_largest_sides(shape):
    ink = np.zeros(shape, bool)
    ink[-1, -1] = True
    assert_exact(ink, *mg.distance_transform(ink, return_nearest=True))
    ink[0, 0] = ink[shape[0] // 3, shape[1] // 2] = True
    assert_exact(ink, *mg.distance_transform(ink, return_nearest=True))


def test_distance_grows_by_one_a_row():
    ink = np.zeros((8, 4), bool)
    ink[1] = True
    assert (mg.distance_transform(ink).T == [1, 0, 1, 2, 3, 4, 5, 6]).all()


def test_without_ink_the_distance_is_infinite():
    blank = np.zeros((5, 40), bool)
    distance, nearest = mg.distance_transform(blank, return_nearest=True)
    assert np.isposinf(distance).all() and (nearest == -1).all()
    assert not mg.average_outward_flux(blank).any()


@settings(max_examples=40)
@given(masks(40))
def test_flux_equals_the_plain_sum(ink):
    np.testing.assert_allclose(mg.average_outward_flux(ink), slow.flux(ink), rtol=0, atol=1e-4)


@pytest.mark.parametrize("shape", [(300, 330), (6, 9000)])
def test_flux_equals_the_plain_sum_far_from_ink(shape):
    ink = np.zeros(shape, bool)
    ink[[0, 3, -1, -2], [0, -5, 90, -1]] = True
    np.testing.assert_allclose(mg.average_outward_flux(ink), slow.flux(ink), rtol=0, atol=1e-4)


def screen(program, ink, threshold):
    nearest = nearest_ink(program, load_mask(program, ink))
    return store_mask(program, screen_flux(program, nearest, threshold))


@pytest.mark.parametrize("density", [1e-4, 1e-3, 0.01, 0.05, 0.15, 0.3, 0.6, "curves"])
def test_the_screen_lets_every_pixel_above_the_threshold_through(density):
    ink = shapes.scribble(1, 700, 700, strokes=90)
    if density != "curves":
        ink = np.random.default_rng(0).random(ink.shape) < density
    flux = mg.average_outward_flux(ink)
    for threshold in np.arange(0.05, 0.7, 0.025):
        [passed] = run_on_maps(screen, [ink], "cpu", threshold)
        assert not ((flux > threshold) & ~ink & ~passed).any(), threshold
