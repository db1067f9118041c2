"""A range image in one form, whether it came as depths, heights or points."""

import dataclasses
import math
from typing import Any

import numpy as np

from mat_gpu.limits import check_size
from mat_gpu.mdl.checks import positive, real_array
from mat_gpu.mdl.task import Search
from mat_kernels.mdl import patch, pixels

#: Heights that span this share of the image's side may well be in pixels.
_PLAUSIBLE_RELIEF = (1 / 50, 4)
#: Squared distances are held in float32, so lengths must lie between 1 / LARGEST and LARGEST.
LARGEST = 1e16
#: Some cameras mark a blank with the largest 16-bit depth.
_SATURATED = 65535
_SAMPLE = 2000
_DOWN = np.array([0.0, 0.0, -1.0])
#: The tangent of 85 degrees.
_WIDEST_RAY = 11.4


def scattered(count: int, most: int) -> np.ndarray:
    """Up to `most` different indices below `count`, every first few of which are spread evenly."""
    stride = max(round(count * 0.381966), 1)
    while math.gcd(stride, count) > 1:
        stride += 1
    return np.arange(min(count, most)) * stride % max(count, 1)


def monomials(places: np.ndarray, degree: int) -> np.ndarray:
    u, v = places.T
    return np.stack([u**i * v**j for i in range(degree + 1) for j in range(degree + 1 - i)], -1)


@dataclasses.dataclass(eq=False)
class Scene:
    """Pixels are flat indices into the image with a border of one missing pixel."""

    #: (pixels, 4): x, y, z, and a weight that is 0 where there is no reading. There the point only
    #: marks the pixel's ray.
    cloud: np.ndarray
    #: With the border.
    shape: tuple[int, int]
    #: Whether rays leave the origin; otherwise they run down the z axis.
    central: bool
    spacing: float | None = None

    def __post_init__(self) -> None:
        self.valid = self.cloud[:, 3] > 0
        self.readings = np.flatnonzero(self.valid)
        #: Some readings from all over the image.
        self.sample = self.readings[scattered(len(self.readings), _SAMPLE)]

    @property
    def width(self) -> int:
        return self.shape[1]

    def points(self, pixels: np.ndarray) -> np.ndarray:
        return self.cloud.take(pixels, axis=0)[..., :3]

    def ranges(self, points: np.ndarray) -> np.ndarray:
        """How far along their rays points are."""
        return np.sqrt(np.einsum("...i,...i", points, points)) if self.central else -points[..., 2]

    def directions(self, points: np.ndarray) -> np.ndarray:
        if not self.central:
            return np.broadcast_to(_DOWN, points.shape)
        return points / np.maximum(self.ranges(points), 1e-300)[..., None]

    def domain(self, search: Search) -> np.ndarray:
        if search.domain is None:
            return self.valid
        return self.valid & np.pad(search.mask((self.shape[0] - 2, self.width - 2)), 1).ravel()

    def window(self, side: int, step: int = 1) -> np.ndarray:
        """The offsets of a square's pixels from its corner."""
        ticks = np.arange(0, side, step)
        return (ticks[:, None] * self.width + ticks).ravel()

    def fit_windows(self, corners: np.ndarray, window: np.ndarray, kind: int) -> np.ndarray:
        return fit_windows(self.cloud, corners, window, kind)[0]


def fit_windows(
    cloud: np.ndarray, corners: np.ndarray, window: np.ndarray, kind: int
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each window, and the last one's whole patch."""
    rows = np.zeros((len(corners), patch.WINDOW_LENGTH))
    work = np.empty(len(window), np.int32), np.zeros(patch.LENGTH), np.empty(patch.SYSTEM_SHAPE)
    patch.fit_windows(cloud, corners.astype(np.int64), window.astype(np.int64), kind, work, rows)
    return rows, work[1]


def _bordered(height: int, width: int) -> np.ndarray:
    cloud = np.empty((height + 2, width + 2, 4))
    cloud[[0, -1]] = cloud[:, [0, -1]] = 0
    return cloud


def _from_depth(depth: np.ndarray, intrinsics: Any, cloud: np.ndarray) -> None:
    values = real_array("intrinsics", intrinsics)
    if values.shape == (3, 3) and not values[[0, 1, 2, 2], [1, 0, 0, 1]].any():
        values = values[[0, 1, 0, 1], [0, 1, 2, 2]]
    if values.shape != (4,) or not (np.isfinite(values).all() and values[:2].all()):
        raise ValueError(
            "intrinsics must be (fx, fy, cx, cy) in pixels or a camera matrix without skew, "
            f"not {values.tolist()}"
        )
    fx, fy, cx, cy = values
    across, down = (np.arange(depth.shape[1]) - cx) / fx, (np.arange(depth.shape[0]) - cy) / fy
    if max(np.abs(across).max(initial=0), np.abs(down).max(initial=0)) > _WIDEST_RAY:
        raise ValueError(
            f"the intrinsics {values.tolist()} give a view of over 170 degrees; "
            "they must be in pixels"
        )
    pixels.unproject(np.require(depth, requirements=["C", "W"]), across, down, cloud)
    if not cloud[..., 3].any() and (np.isfinite(depth) & (depth < 0)).sum() > depth.size / 2:
        raise ValueError("the depths are negative; negate them, so that they grow from the camera")


def _from_heights(heights: np.ndarray, spacing: float | None, cloud: np.ndarray) -> float:
    valid = np.isfinite(heights)
    # Among readings of one sign, 0 is a sensor's blank; among both signs it is a height.
    if not (heights[valid] < 0).any():
        valid &= heights != 0
    if spacing is None:
        known = heights[valid]
        known = known[scattered(len(known), _SAMPLE)] if len(known) else np.zeros(1)
        relief = np.ptp(np.quantile(known, [0.005, 0.995])) / max(*heights.shape, 1)
        plausible = relief == 0 or _PLAUSIBLE_RELIEF[0] <= relief <= _PLAUSIBLE_RELIEF[1]
        spacing = 1.0 if plausible else 10.0 ** round(math.log10(4 * relief))
    inner = cloud[1:-1, 1:-1]
    inner[..., 0] = np.arange(heights.shape[1]) * spacing
    inner[..., 1] = np.arange(heights.shape[0])[:, None] * spacing
    inner[..., 2], inner[..., 3] = np.where(valid, heights, 0), valid
    return spacing


def _from_points(xyz: np.ndarray, cloud: np.ndarray) -> bool:
    """Whether the points were seen from the origin, and not from above over a regular grid."""
    inner = cloud[1:-1, 1:-1]
    squares = np.einsum("ijk,ijk->ij", xyz, xyz)
    valid = np.isfinite(squares) & (squares > 0)
    inner[..., :3], inner[..., 3] = xyz, valid
    readings = np.flatnonzero(valid)
    rows, columns = np.divmod(readings[scattered(len(readings), _SAMPLE)], valid.shape[1])
    down, across = np.nonzero(~valid)
    inner[down, across] = 0
    if len(rows) < 3:
        return True

    def terms(rows: np.ndarray, columns: np.ndarray, degree: int) -> np.ndarray:
        return monomials(np.column_stack([rows, columns]) / valid.shape, degree)

    # The rays of missing pixels are interpolated from the others.
    points, basis = xyz[rows, columns], terms(rows, columns, 1)
    grid = np.linalg.lstsq(basis, points[:, :2])[0]
    is_grid = np.abs(basis @ grid - points[:, :2]).max() <= 1e-4 * np.ptp(points[:, :2], 0).max()
    if is_grid:
        inner[down, across, :2] = terms(down, across, 1) @ grid
    elif len(down):
        rays = points / np.sqrt(squares[rows, columns])[:, None]
        inner[down, across, :3] = (
            terms(down, across, 3) @ np.linalg.lstsq(terms(rows, columns, 3), rays)[0]
        )
    return not is_grid


def make_scene(data: Any, intrinsics: Any, spacing: float | None) -> Scene:
    shape = tuple(np.shape(data))
    if len(shape) in (2, 3) and min(shape[:2]) > 0:
        check_size(shape[0], shape[1], "the range image")
    values = real_array("a range image", data)
    if not (values.min(initial=0) >= -LARGEST and values.max(initial=0) <= LARGEST):
        # Files often mark a blank with the largest float.
        beyond = ~(np.abs(values) <= LARGEST)
        if not values[~beyond].any() and (np.abs(values[beyond]) < 1e38).any():
            raise ValueError(f"the readings are over {LARGEST:g}; give them in a larger unit")
        values = np.where(beyond, np.nan, values)
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.ndim < 2 or values.shape[2:] not in ((), (3,)):
        raise ValueError(f"a range image must have shape (H, W) or (H, W, 3), not {values.shape}")
    if values.ndim == 3 and intrinsics is not None:
        raise ValueError("an (H, W, 3) array already holds points, so it takes no intrinsics")
    if spacing is not None and (values.ndim == 3 or intrinsics is not None):
        raise ValueError("spacing is for height maps, which are (H, W) and have no intrinsics")
    cloud, central = _bordered(*values.shape[:2]), True
    if values.ndim == 3:
        central = _from_points(values, cloud)
    elif intrinsics is not None:
        if values.max(initial=0) == _SATURATED:
            values = np.where(values == _SATURATED, 0, values)
        _from_depth(values, intrinsics, cloud)
    else:
        spacing = None if spacing is None else positive("spacing", spacing)
        central, spacing = False, _from_heights(values, spacing, cloud)
    return Scene(cloud.reshape(-1, 4), (len(cloud), cloud.shape[1]), central, spacing)
