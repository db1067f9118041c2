import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage
from skimage import morphology

import mat_gpu as mg
from mat_gpu.batches import run_on_maps
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.stage import stage
from mat_kernels.masks import load_mask, store_mask
from mat_kernels.neighbours import count_neighbours, is_simple, ring_of
from mat_kernels.thinning import thin
from tests import shapes, slow
from tests.strategies import masks


@stage(lanes=WIDTH)
def classify(w, grid, mask, simple, two, three):
    ring = ring_of(mask, w, grid)
    simple[w] = is_simple(ring)
    two[w], three[w] = count_neighbours(ring)


def classes(program, ink):
    found = [program.mask() for _ in range(3)]
    program.for_each_word(classify, load_mask(program, ink), *found)
    return [store_mask(program, mask) for mask in found]


def test_all_256_neighbourhoods_at_every_place_in_a_word():
    patches = [np.insert(code >> np.arange(8) & 1, 4, 1).reshape(3, 3) == 1 for code in range(256)]
    for shift in range(32):
        ink = np.pad(np.hstack(patches), [(0, 0), (shift, 31 - shift)])
        simple, two, three = (m[1, shift + 1 :: 3] for m in run_on_maps(classes, [ink], "cpu"))
        assert simple[:256].tolist() == [slow.is_simple(patch) for patch in patches]
        assert two[:256].tolist() == [patch.sum() >= 3 for patch in patches]
        assert three[:256].tolist() == [patch.sum() >= 4 for patch in patches]


def guo_hall(program, ink):
    mask = load_mask(program, ink)
    thin(program, mask)
    return store_mask(program, mask)


@given(masks())
def test_guo_hall_thinning_equals_scikit_image(ink):
    np.testing.assert_array_equal(run_on_maps(guo_hall, [ink], "cpu")[0], morphology.thin(ink))


def test_thinning_blobs_that_span_many_words_equals_scikit_image():
    ink = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(130, 1100)), 9) > 0
    np.testing.assert_array_equal(run_on_maps(guo_hall, [ink], "cpu")[0], morphology.thin(ink))


def test_a_worklist_too_long_for_one_list_gives_the_same():
    ink = np.zeros((2200, 2100), bool)
    ink[-90:-5, 40:160] = ink[3:88, -130:-10] = True
    [thinned] = run_on_maps(guo_hall, [ink], "cpu")
    np.testing.assert_array_equal(thinned[-100:, :170], morphology.thin(ink[-100:, :170]))
    np.testing.assert_array_equal(thinned[:100, -140:], morphology.thin(ink[:100, -140:]))


@given(masks(40))
def test_ink_and_skeleton_are_thin_and_apart(ink):
    axis = mg.medial_axis(ink)
    assert slow.topology(axis.ink) == slow.topology(ink) and not (axis.ink & ~ink).any()
    assert slow.is_thin(axis.ink) and slow.is_thin(axis.skeleton)
    assert not (axis.skeleton & axis.ink).any() and (axis.flux[axis.skeleton] > 0.25).all()
    np.testing.assert_array_equal(axis.radius, mg.distance_transform(axis.ink) * axis.skeleton)


@given(masks(40))
def test_the_skeleton_never_crosses_ink(ink):
    axis = mg.medial_axis(ink)
    for a, b in ((axis.ink, axis.skeleton), (axis.skeleton, axis.ink)):
        assert not (a[:-1, :-1] & a[1:, 1:] & b[1:, :-1] & b[:-1, 1:]).any()


@pytest.mark.parametrize("width", [1, 2, 3, 6])
def test_strokes_keep_their_length_and_grow_no_spurs(width):
    for degrees in range(0, 180, 5):
        line = shapes.segments(81, degrees, [(-30, 0), (30, 0)])
        ink = mg.medial_axis(ndimage.binary_dilation(line, np.ones((width, width)))).ink
        degree = ndimage.convolve(ink.astype(int), slow.EIGHT)[ink] - 1
        assert slow.topology(ink) == (1, 0) and (degree == 1).sum() == 2, degrees
        assert ink.sum() >= line.sum() - (width - 1), degrees


@pytest.mark.parametrize("gap", [6, 7, 8])
def test_a_corridor_has_one_axis_without_loops(gap):
    for degrees in range(0, 180, 5):
        along, across = shapes.coordinates(81, degrees)
        skeleton = mg.medial_axis(shapes.corridor(gap, degrees, 81)).skeleton & (abs(along) < 30)
        assert slow.topology(skeleton) == (1, 0) and abs(across[skeleton]).max() < 1.6, degrees


def test_a_ring_has_one_closed_branch():
    axis = mg.medial_axis(shapes.ring(50, 20))
    loop = max(axis.branches(), key=len)
    assert slow.topology(axis.skeleton)[1] == 1 and (loop[0] == loop[-1]).all()
    assert abs(np.hypot(*(loop - 120).T) - 50).max() < 1.1


def test_a_rectangle_has_a_spine_and_four_diagonals():
    ink = np.pad(np.zeros((21, 61), bool), 1, constant_values=True)
    assert sorted(len(branch) // 8 for branch in mg.medial_axis(ink).branches()) == [1, 1, 1, 1, 5]


@given(masks(40))
def test_branches_are_paths_that_cover_the_skeleton(ink):
    axis = mg.medial_axis(ink)
    degree = ndimage.convolve(axis.skeleton.astype(int), slow.EIGHT, mode="constant") - 1
    covered = np.zeros_like(ink)
    for branch in axis.branches():
        covered[tuple(branch.T)] = True
        degrees = degree[tuple(branch.T)]
        assert (abs(np.diff(branch, axis=0)).max(axis=1) == 1).all() and (degrees[1:-1] == 2).all()
        assert (degrees[[0, -1]] != 2).all() or (branch[0] == branch[-1]).all()
    np.testing.assert_array_equal(covered, axis.skeleton)


def test_branches_of_a_batch_are_nested_lists():
    ink = np.stack([shapes.scribble(0), np.zeros((96, 120), bool)])
    [[first, blank]] = mg.medial_axis(ink[None]).branches()
    assert blank == [] and len(first) == len(mg.medial_axis(ink[0]).branches()) > 0


@given(masks(40))
def test_reconstruction_is_the_union_of_the_discs(ink):
    axis = mg.medial_axis(ink)
    (y, x), squared = np.indices(ink.shape), slow.nearest(axis.ink)[0]
    union = np.zeros_like(ink)
    for cy, cx in np.argwhere(axis.skeleton):
        union |= (y - cy) ** 2 + (x - cx) ** 2 < squared[cy, cx]
    np.testing.assert_array_equal(axis.reconstruct(), union)


def test_a_higher_threshold_keeps_less():
    sizes = [
        mg.medial_axis(shapes.scribble(0), threshold=t).skeleton.sum() for t in (0.1, 0.3, 0.5)
    ]
    assert sizes[0] > sizes[1] > sizes[2] > 0
