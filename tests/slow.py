"""Slow, obvious versions of the kernels. Nothing here imports the product."""

import math

import numpy as np
from scipy import ndimage

EIGHT = np.ones((3, 3))


def nearest(ink, margin=0):
    """Squared distances and (2, H, W) indices; ties go to the left, and then up."""
    xs, ys = np.nonzero(ink.T)
    y, x = np.mgrid[-margin : ink.shape[0] + margin, -margin : ink.shape[1] + margin]
    squared = (y[..., None] - ys) ** 2 + (x[..., None] - xs) ** 2
    best = squared.argmin(axis=-1)
    return squared.min(axis=-1), np.stack([ys[best], xs[best]])


def flux(ink):
    _, feet = nearest(ink, margin=1)
    y, x = np.indices(ink.shape)
    total = np.zeros(ink.shape)
    for sample in range(60):
        ny, nx = (round(f(2 * math.pi * sample / 60), 12) for f in (math.sin, math.cos))
        dy, dx = (int(math.copysign(math.floor(abs(n) + 0.5), n)) for n in (ny, nx))
        foot_y, foot_x = feet[:, y + dy + 1, x + dx + 1]
        qy, qx = foot_y - (y + ny), foot_x - (x + nx)
        length = np.hypot(qy, qx)
        total += np.divide(qy * ny + qx * nx, length, out=np.zeros(ink.shape), where=length > 1e-9)
    return total / 60


def topology(mask):
    """The numbers of 8-connected pieces and of holes."""
    return ndimage.label(mask, EIGHT)[1], ndimage.label(~np.pad(mask, 1))[1] - 1


def is_simple(patch):
    """Whether the centre of a 3 x 3 patch touches just one piece and just one gap."""
    others = patch.copy()
    others[1, 1] = False
    gaps = ~patch
    gaps[1, 1] = False
    touched = set(ndimage.label(gaps)[0][[0, 1, 1, 2], [1, 0, 2, 1]]) - {0}
    return ndimage.label(others, EIGHT)[1] == 1 and len(touched) == 1


def is_thin(mask):
    """No pixel but an end can go without changing the topology."""
    padded = np.pad(mask, 1)
    patches = [padded[y : y + 3, x : x + 3] for y, x in np.argwhere(mask)]
    return not any(patch.sum() > 2 and is_simple(patch) for patch in patches)


def f_measure(a, b, tolerance=0):
    precision = (ndimage.distance_transform_edt(~b)[a] <= tolerance).mean()
    recall = (ndimage.distance_transform_edt(~a)[b] <= tolerance).mean()
    return 2 * precision * recall / (precision + recall)


def _bell(t, s):
    return np.exp(-(t**2) / (2 * s**2)) / s


def _step(t):
    def f(z):
        return math.exp(-1 / z)

    if abs(t) >= 0.1:
        return float(t > 0)
    return f(0.5 + 5 * t) / (f(0.5 + 5 * t) + f(0.5 - 5 * t))


def _cross_sections(kind, v):
    s, t, e = 1.4, 1.4 / math.sqrt(2), 0.8
    a, b, c = s**2 / (4 * e), math.sqrt(2) * s**4 / (192 * e), math.sqrt(2) * s**2 / 8
    one = [-w / s**2 * _bell(w, s) for w in (v, v - e, v + e)]
    two = [(w**2 / s**4 - 1 / s**2) * _bell(w, s) for w in (v - e, v + e)]
    three = [(3 * w / t**4 - w**3 / t**6) * _bell(w, t) for w in (v - e, v + e)]
    four = [(w**4 / t**8 - 6 * w**2 / t**6 + 3 / t**4) * _bell(w, t) for w in (v - e, v + e)]
    if kind == "edge":
        return [one[0], a * two[0], -a * two[1], -b * four[0], b * four[1]]
    return [one[1], -one[2], -c * three[0], c * three[1]]


def _and(*zs):
    hs = [np.clip(0.5 + 32 * z, 0, 1) for z in zs]
    return sum(z * (1 - h + np.prod(hs, axis=0)) for z, h in zip(zs, hs, strict=True))


def responses(grey, kind="edge", mode="nearest"):
    """The 16 Logical/Linear responses of a float image."""
    y, x = np.mgrid[-10:11, -10:11]
    step, q = np.vectorize(_step), 1.68664
    out = np.zeros((16, *grey.shape))
    for k in range(8):
        cos, sin = math.cos(k * math.pi / 8), math.sin(k * math.pi / 8)
        u, v = x * cos + y * sin, -x * sin + y * cos
        parts = [
            1 - step(u + q),
            step(u + q) - step(u) - 0.08 * u,
            step(u) - step(u - q) + 0.08 * u,
            step(u - q),
        ]
        bank = np.array([[_bell(u, 2.5) * p * n for n in _cross_sections(kind, v)] for p in parts])
        bank /= bank.sum(axis=(0, 1)).clip(0).sum()
        for sign, direction in ((1, k), (-1, k + 8)):
            a = []
            for segment in bank:
                cut = [w * (abs(w) > abs(w).max() / 127) for w in segment]
                a.append(_and(*(sign * ndimage.correlate(grey, w, mode=mode) for w in cut)))
            out[direction] = _and(_and(a[1], a[2]), -_and(-a[0], -a[3]))
    return out.clip(0)


def drawing(responses, low, high, least):
    from skimage.morphology import thin

    strength, angle = responses.max(axis=0), responses.argmax(axis=0) * math.pi / 8
    normal, here = np.stack([np.cos(angle), -np.sin(angle)]), np.indices(strength.shape)
    ahead, behind = (
        ndimage.map_coordinates(strength, here + sign * normal, order=1, mode="nearest")
        for sign in (1, -1)
    )
    labels, count = ndimage.label(
        thin((strength > low) & (strength >= ahead) & (strength > behind)), EIGHT
    )
    pieces = [labels == k for k in range(1, count + 1)]
    return np.any([p for p in pieces if p.sum() >= least and strength[p].max() > high], axis=0)
