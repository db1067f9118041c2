"""Drawings whose medial axes are known."""

import numpy as np
from skimage import draw


def coordinates(size, degrees):
    """Each pixel's distance from the centre, along a direction and across it."""
    y, x = np.mgrid[:size, :size] - size // 2
    angle = np.radians(degrees)
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def segments(size, degrees, *lines):
    """Segments between (along, across) points, in the frame of `coordinates`."""
    angle = np.radians(degrees)
    frame = np.array([[np.sin(angle), np.cos(angle)], [np.cos(angle), -np.sin(angle)]])
    ink = np.zeros((size, size), bool)
    for ends in lines:
        ink[draw.line(*np.rint(np.array(ends) @ frame + size // 2).astype(int).ravel())] = True
    return ink


def corridor(gap, degrees, size=241):
    """Two digital lines right across the image, with their true distance `gap`."""
    _, across = coordinates(size, degrees)
    half_step = max(abs(np.cos(np.radians(degrees))), abs(np.sin(np.radians(degrees)))) / 2
    offsets = [across + gap // 2, across + gap // 2 - gap]
    return np.any([(-half_step <= offset) & (offset < half_step) for offset in offsets], axis=0)


def ring(radius, width, size=241):
    ink = np.zeros((size, size), bool)
    for edge in (radius - width // 2, radius - width // 2 + width):
        ink[draw.circle_perimeter(size // 2, size // 2, edge)] = True
    return ink


def scribble(seed, height=96, width=120, strokes=14):
    random = np.random.default_rng(seed)
    ink = np.zeros((height, width), bool)
    for _ in range(strokes):
        points = random.integers(0, (height, width), (3, 2)).ravel().tolist()
        ink[draw.bezier_curve(*points, 1, shape=ink.shape)] = True
    return ink
