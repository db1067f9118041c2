"""Where in a range image a solid may be: the parts between jumps and concave creases."""

import math

import numpy as np

from mat_gpu.mdl.patch_recovery import fit_to
from mat_gpu.mdl.patches import Plane
from mat_gpu.mdl.recovery import Cells
from mat_gpu.mdl.scene import Scene, scattered

#: Normals two cells apart that lean together by this much mark a crease.
_CREASE = 2 * math.sin(math.radians(25) / 2)
#: A flat part with this share of the image is a table, a floor or a wall.
_BACKDROP = 0.15
_FLAT = 0.985
#: A patch of missing readings up to this share of the image is a dropout, not open space.
_DROPOUT = 0.005


def _main_plane(scene: Scene, pixels: np.ndarray) -> tuple[Plane, np.ndarray]:
    """The plane of most of the pixels, and the weighted heights of some of them above it."""
    sample = kept = pixels[scattered(len(pixels), 400)]
    for _ in range(5):
        plane = fit_to(scene, Plane, kept)
        squares = plane.squares(scene.cloud, sample)
        kept = sample[squares <= np.sort(squares)[len(sample) * 3 // 5]]
    return plane, plane.distance(scene.points(sample)) * scene.cloud[sample, 3]


def is_flat(scene: Scene, pixels: np.ndarray, tolerance: float) -> bool:
    return len(pixels) < 8 or bool(
        np.mean(abs(_main_plane(scene, pixels)[1]) <= tolerance) >= _FLAT
    )


def open_space(scene: Scene) -> np.ndarray:
    """The pixels whose rays tell where nothing is: readings, and wide regions without any."""
    from scipy import ndimage

    holes = ndimage.label(~scene.valid.reshape(scene.shape))[0].ravel()
    telling = scene.valid | (np.bincount(holes) > _DROPOUT * len(holes))[holes]
    return telling & (scene.valid | scene.cloud[:, :3].any(axis=1) | (not scene.central))


def _smooth(cells: Cells, convex: bool) -> np.ndarray:
    """The cells that touch no jump and, if `convex`, no concave crease."""
    seen = cells.seen.reshape(cells.shape)
    centres, normals = (a.reshape(*cells.shape, 3) for a in (cells.centres, cells.normals))
    smooth = seen.copy()
    for axes in ((0, 1), (1, 0)):
        c, n = centres.transpose(*axes, 2), normals.transpose(*axes, 2)
        known, kept = seen.transpose(axes), smooth.transpose(axes)
        step = c[1:] - c[:-1]
        rises = np.minimum(*(np.abs(np.einsum("ijk,ijk->ij", step, m)) for m in (n[1:], n[:-1])))
        jump = known[1:] & known[:-1] & (rises > 0.6 * np.linalg.norm(step, axis=2))
        kept[1:] &= ~jump
        kept[:-1] &= ~jump
        if convex:
            step = c[2:] - c[:-2]
            bend = np.einsum("ijk,ijk->ij", step, n[2:] - n[:-2])
            kept[1:-1] &= ~(
                known[2:] & known[:-2] & (bend < -_CREASE * np.linalg.norm(step, axis=2))
            )
    return smooth


def _groups(mask: np.ndarray, cells: Cells, allowed: np.ndarray, rings: int) -> list[np.ndarray]:
    """The pixels of each group of cells, with some `rings` of the cells that are in no group."""
    from scipy import ndimage

    labels = ndimage.label(mask)[0]
    for _ in range(rings):
        labels = np.where(labels, labels, ndimage.maximum_filter(labels, 3))
    labels = labels.ravel()[cells.of_pixel] * allowed
    pixels = np.flatnonzero(labels)
    pixels = pixels[np.argsort(labels[pixels], kind="stable")]
    return np.split(pixels, np.flatnonzero(np.diff(labels[pixels])) + 1)


def find_parts(
    scene: Scene, cells: Cells, allowed: np.ndarray, convex: bool
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each part's pixels, largest first, and a mask of the large planes that parts stand on."""
    backdrop = np.zeros_like(allowed)
    for part in _groups(_smooth(cells, True), cells, scene.valid, 0):
        if len(part) > _BACKDROP * len(scene.cloud):
            plane, heights = _main_plane(scene, part)
            # Things stand on a table, whereas the rest of a box lies behind its face.
            above, below = np.mean(heights > cells.tolerance), np.mean(heights < -cells.tolerance)
            if above < 0.4 and below <= max(above / 2, 1 - _FLAT):
                near = plane.squares(scene.cloud, scene.readings) <= cells.tolerance**2
                backdrop[scene.readings[near]] = True
    taken = np.bincount(cells.of_pixel[backdrop], minlength=len(cells.table)) > cells.side**2 / 2
    mask = _smooth(cells, convex) & ~taken.reshape(cells.shape)
    parts = [part for part in _groups(mask, cells, allowed & ~backdrop, 2) if len(part)]
    parts = [part for part in parts if not is_flat(scene, part, cells.tolerance)]
    return sorted(parts, key=len, reverse=True), backdrop
