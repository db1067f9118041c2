"""Estimates of noise, from which the default precisions follow."""

import math
from typing import NamedTuple

import numpy as np

from mat_gpu.mdl.scene import Scene, scattered
from mat_kernels.mdl import patch, pixels

_SIDE, _WINDOWS = 6, 500
#: A biquadric takes six of a window's degrees of freedom.
_UNBIASED = math.sqrt(_SIDE**2 / (_SIDE**2 - 6.7))
#: A depth camera's errors are smooth, so they go on growing with the window: by at most this
#: much for each doubling, over this many doublings.
_MOST_RISE, _DOUBLINGS = 1.35, 4
_MAD = 0.6745
#: Differences below this share of a distance come from floating-point arithmetic.
_ARITHMETIC = 1e-12
#: Fewer values than this say little about their noise or rounding.
_FEW = 12


def median(values: np.ndarray, share: float = 0.5) -> float:
    """Or another quantile; on short arrays several times quicker than NumPy's."""
    k = int(share * len(values))
    return float(np.partition(values, k)[k]) if len(values) else 0.0


def signal_noise(values: np.ndarray) -> tuple[float, float]:
    """The noise, 0 for a smooth signal; and the step that noisy values were rounded to, or less.

    Both come from second differences, which steps and slopes hardly disturb.
    """
    step = len(values) // 1500 | 1
    middle = values[2:-2:step]
    up, down = middle - values[1:-3:step], middle - values[3:-1:step]
    near, far = np.abs(up + down), np.abs(values[:-4:step] - 2 * middle + values[4::step])
    typical = median(near)
    if typical == 0:
        # Noise finer than the rounding shows as lone flickers.
        flickers = np.abs(up[(up == down) & (up != 0)])
        if len(flickers) < max(3, len(near) / 200):
            return 0.0, 0.0
        return median(flickers) * math.sqrt(len(flickers) / len(near)), median(flickers)
    # Noise is the same at both distances, whereas curvature quadruples.
    if median(far) > 3.2 * typical:
        return 0.0, 0.0
    # The median of rounded values is coarse; their RMS, without the jumps, is not.
    near = near[near <= 4 * typical / _MAD] / typical
    noise = typical * math.sqrt(near @ near / len(near) / 6)
    quantum = typical * float(near.min(where=near > 1e-6, initial=1))
    if len(values) < _FEW:  # One step can be most of the second differences.
        noise = min(noise, median(np.abs(np.diff(values))) / _MAD / 2**0.5)
    return noise, min(quantum, 4 * noise)


class RangeNoise(NamedTuple):
    sigma: float
    #: That of the noisiest tenth of the surfaces.
    worst: float
    growth: float
    reference: float
    #: The usual distance between neighbouring points.
    pitch: float


def _pitch(scene: Scene) -> float:
    gaps = []
    for step in (1, scene.width):
        pairs = scene.sample[:_WINDOWS][scene.valid[scene.sample[:_WINDOWS] + step]]
        points = scene.points(pairs)
        across, rays = scene.points(pairs + step) - points, scene.directions(points)
        across -= rays * np.einsum("ij,ij->i", across, rays)[:, None]
        gaps.append(np.linalg.norm(across, axis=1))
    return median(np.concatenate(gaps))


def _quantum(points: np.ndarray) -> float:
    """The step that readings were rounded to, whatever their unit and dtype; tiny if none."""
    steps = np.diff(np.unique(points[:, 2]))
    # A few exact levels are the scene's own.
    return float(steps.min()) if len(steps) >= _FEW else 0.0


def _growth(ranges: np.ndarray, rms: np.ndarray) -> float:
    """The power of the distance that takes the nearest third's noise to the farthest third's."""
    order, third = np.argsort(ranges), len(ranges) // 3
    near, far = order[:third], order[len(order) - third :]
    if third < 10 or median(ranges[far]) < 1.25 * median(ranges[near]) or not median(rms[near]):
        return 0.0
    rise = math.log(max(median(rms[far]) / median(rms[near]), 1))
    return min(round(rise / math.log(median(ranges[far]) / median(ranges[near])), 1), 2.0)


def _windows(scene: Scene, pitch: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows for some windows, and the RMS of windows twice as wide around them."""
    corners, kind, step = scene.sample[:_WINDOWS], patch.BIQUADRIC, 1
    while True:
        side = _SIDE * step
        inner = corners + side // 2 * (scene.width + 1)
        fine = scene.fit_windows(inner, scene.window(side, step), kind)
        rms = fine[:, patch.WINDOW_RMS]
        # In a window that is deeper than wide, a free frame would stand on its side.
        if median(rms[np.isfinite(rms)]) <= pitch * step / 2 or kind != patch.BIQUADRIC:
            break
        if not scene.central:
            kind = patch.UPRIGHT_BIQUADRIC
        elif 8 * side <= min(scene.shape):
            step *= 2
        else:
            break
    wide = scene.fit_windows(corners, scene.window(2 * side, 2 * step), kind)
    return fine, wide[:, patch.WINDOW_RMS]


def measure_noise(scene: Scene, growth: float | None) -> RangeNoise:
    """From biquadrics in small windows. It also sets the weights of the scene's pixels."""
    points = scene.points(scene.sample)
    ranges, pitch = scene.ranges(points), _pitch(scene)
    reference = median(ranges) if scene.central else 1.0
    extent = float(np.ptp(points, axis=0).max()) or float(np.abs(points).max()) or 1.0
    pitch = pitch or extent / max(scene.shape)
    # Data without noise still needs a scale.
    relief = float(np.ptp(ranges)) or extent
    floor = max(min(pitch / 50, relief / 1000), min(_quantum(points) / 12**0.5, relief / 200))
    floor = max(floor, _ARITHMETIC * float(np.abs(ranges).max()))

    fine, wide = _windows(scene, pitch)
    usable = np.isfinite(fine[:, patch.WINDOW_RMS])
    rms, wide = fine[usable, patch.WINDOW_RMS], wide[usable]
    ranges = scene.ranges(fine[usable, :3])
    if not scene.central or (growth is None and median(rms) < floor / 4):
        growth = 0.0
    growth = _growth(ranges, rms) if growth is None else growth
    # Windows across an edge say nothing of the noise.
    smooth = (wide < 2 * rms) & (2 * wide > rms)
    rise = median(wide[smooth] / rms[smooth]) if smooth.sum() > 20 else 1.0
    if growth:
        pixels.weigh(scene.cloud, reference, float(growth))
        rms = rms * (reference / ranges) ** growth
    rms = rms * _UNBIASED * np.clip(rise, 1, _MOST_RISE) ** _DOUBLINGS
    typical = median(rms)
    if smooth.sum() > 20:
        typical = min(typical, median(rms[smooth]))
    sigma = max(typical, floor)
    worst = median(rms[smooth & (rms < 8 * sigma)], 0.9)
    return RangeNoise(sigma, max(worst, sigma), growth, reference, pitch)


def middle_and_span(values: np.ndarray) -> tuple[float, float]:
    """A middling value, and the range of the values without a few wild ones."""
    sample = np.sort(values[scattered(len(values), 1000)])
    trim = max(len(sample) // 200, int(len(sample) > 20))
    return float(sample[len(sample) // 2]), float(
        sample[-1 - trim] - sample[trim] or np.ptp(values)
    )
