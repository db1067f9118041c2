"""From any detector's map of edge strength to a thin drawing, on the host."""

import numpy as np

from mat_gpu.batches import run_on_maps
from mat_gpu.medial.branches import trace_branches
from mat_gpu.medial.fragments import smooth_along
from mat_gpu.settings import DEFAULTS, Settings
from mat_kernels.edges.components import filter_components
from mat_kernels.edges.contrast import grey_plane
from mat_kernels.edges.filter_bank import ORIENTATIONS
from mat_kernels.edges.suppression import normal_table, suppress
from mat_kernels.masks import load_mask, store_mask
from mat_kernels.program import Buffer, Program
from mat_kernels.thinning import thin


def finish(program: Program, ink: Buffer, strength: Buffer, settings: Settings) -> Buffer:
    """Every method's last steps: thin the ink, and drop its short and faint pieces."""
    thin(program, ink)
    kept = filter_components(program, ink, strength, settings.high, settings.min_pixels)
    return store_mask(program, kept)


def _finish_job(program: Program, source: Buffer, settings: Settings) -> Buffer:
    strength = grey_plane(program, source, raise_contrast=False, replicate=True)
    return finish(program, load_mask(program, source), strength, settings)


def finish_mask(ink: np.ndarray, settings: Settings) -> np.ndarray:
    """`finish` for ink that is all strong enough."""
    return run_on_maps(_finish_job, [ink], "cpu", settings.replace(high=0))[0]


def _ridges_job(
    program: Program, strength: Buffer, direction: Buffer, settings: Settings
) -> Buffer:
    strength = grey_plane(program, strength, raise_contrast=False, replicate=True)
    direction = grey_plane(program, direction, raise_contrast=False, replicate=True)
    ink = suppress(program, strength, direction, settings.low)
    return finish(program, ink, strength, settings)


def _across_ridges(strength: np.ndarray) -> np.ndarray:
    """The direction, as `suppress` numbers them, in which the map bends down the most."""
    from scipy.ndimage import gaussian_filter

    yy, xy, xx = (gaussian_filter(strength, 1, o, mode="nearest") for o in ((2, 0), 1, (0, 2)))
    normals = normal_table().reshape(-1, 2)[:ORIENTATIONS]
    bends = [dy * dy * yy + 2 * dy * dx * xy + dx * dx * xx for dy, dx in normals]
    return np.argmin(bends, axis=0).astype(np.float32)


def _smoothed(ink: np.ndarray) -> np.ndarray:
    """Each fragment under a Gaussian of one pixel, with its ends left where they meet others."""
    fragments = trace_branches(ink)
    points = np.rint(smooth_along(fragments.points, fragments, 1)).astype(int)
    ends = fragments.points[np.concatenate([fragments.offsets[:-1], fragments.offsets[1:] - 1])]
    smooth = np.zeros_like(ink)
    smooth[tuple(np.concatenate([points, ends]).T)] = True
    return smooth


def draw_edge_map(strength: np.ndarray, settings: Settings) -> np.ndarray:
    """One (H, W) map, in any unit. Its own Otsu level stands for the default `high`."""
    from scipy.ndimage import gaussian_filter
    from skimage.filters import threshold_otsu

    if 2 * np.median(strength) > strength.min() + strength.max():  # dark edges on white
        strength = -strength
    # Smoothing gives a flat-topped line a crest.
    strength = gaussian_filter(strength - strength.min(), 1, mode="nearest", output=np.float32)
    if not strength.max() > 0:
        return np.zeros(strength.shape, bool)
    strength *= DEFAULTS.high / threshold_otsu(strength)
    ink = run_on_maps(_ridges_job, [strength, _across_ridges(strength)], "cpu", settings)[0]
    return finish_mask(_smoothed(ink), settings.replace(min_pixels=1)) if ink.any() else ink
