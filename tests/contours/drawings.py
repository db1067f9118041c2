"""Small drawings to test with."""

import numpy as np
from hypothesis import strategies as st

import mat_gpu as mg
from mat_gpu.contours.paths import as_rows


def lines(*polylines, shape=(100, 120), name=""):
    return mg.Contours.from_polylines(polylines, shape, name)


def circle(x=60, y=50, radius=30, shape=(100, 120)):
    ends = [(x + radius, y, x - radius, y), (x - radius, y, x + radius, y)]
    return mg.Contours(ends, [180, 180], [0, 2], shape)


def rounded_rectangle(width=150, height=100, radius=25, shape=(240, 240)):
    x, y, r = width / 2, height / 2, radius
    half = np.array([r - x - y * 1j, x - r - y * 1j, x + (r - y) * 1j, x + (y - r) * 1j])
    points = np.append(half, -half) + 120 + 120j
    return mg.Contours(as_rows(points, np.roll(points, -1)), [0, 90] * 4, [0, 8], shape)


def rays(*degrees):
    ends = 60 + 50j + 40 * np.exp(1j * np.radians(degrees))
    return lines(*([(60, 50), (end.real, end.imag)] for end in ends))


def scene(seed=0, count=40, shape=(150, 200), name="scene"):
    """Wandering contours of many lengths, with lines and arcs, all on the page."""
    rng, rows, offsets = np.random.default_rng(seed), [], [0]
    size = np.array(shape[::-1])
    for _ in range(count):
        steps = rng.normal(0, 12, (rng.integers(2, 7), 2)) + rng.normal(0, 8, 2)
        places = (rng.random(2) * size + np.cumsum(steps, axis=0)) % (2 * size - 40)
        xy = 10 + np.abs(places - (size - 20))
        rows.append(np.hstack([xy[:-1], xy[1:]]))
        offsets.append(offsets[-1] + len(xy) - 1)
    sweeps = rng.uniform(-60, 60, offsets[-1]) * (rng.random(offsets[-1]) < 0.3)
    return mg.Contours(np.concatenate(rows), sweeps, offsets, shape, name, f"{name}.jpg")


def assert_same_geometry(a, b, tolerance=1e-6):
    assert a.shape == b.shape and a.offsets.tolist() == b.offsets.tolist()
    np.testing.assert_allclose(a.segments, b.segments, atol=tolerance)
    np.testing.assert_allclose(a.sweeps, b.sweeps, atol=1000 * tolerance)


points = st.tuples(*[st.floats(-10, 40).map(lambda value: round(value, 2))] * 2)
polylines = st.lists(st.lists(points, min_size=1, max_size=5), max_size=5)
