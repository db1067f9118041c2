import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mat_gpu import mdl


def pixels(curve):
    """An 8-connected chain of the pixels along a dense curve."""
    points = np.rint(curve)
    points = points[np.r_[True, np.diff(points, axis=0).any(axis=1)]]
    kept = [points[0]]
    for point, after in itertools.pairwise(points[1:]):
        if np.abs(after - kept[-1]).max() > 1:
            kept.append(point)
    return np.array([*kept, points[-1]])


def circle(centre, radius, start, stop):
    angles = np.linspace(start, stop, 2000)
    return np.add(centre, radius * np.c_[np.cos(angles), np.sin(angles)])


def rounded_rectangle(angle=0.0):
    centres = [(50, 25), (-50, 25), (-50, -25), (50, -25)]
    arcs = [circle(c, 25, k * np.pi / 2, (k + 1) * np.pi / 2) for k, c in enumerate(centres)]
    sides = [np.linspace(arcs[k][-1], arcs[(k + 1) % 4][0], 2000) for k in range(4)]
    curve = np.concatenate([part for pair in zip(arcs, sides, strict=True) for part in pair])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return pixels(curve @ turn)[:-1]


def drawn(piece):
    if piece.name == "line":
        return np.linspace(piece.start, piece.end, 2000)
    start = np.arctan2(*np.subtract(piece.start, piece.centre)[::-1])
    return circle(piece.centre, piece.radius, start, start + piece.sweep)


def check(points, description, closed):
    pieces = description.models
    assert sum(p.last - p.first for p in pieces) == len(points) - (not closed)
    for piece, after in zip(pieces, pieces[1:] + pieces[: int(closed)], strict=False):
        assert piece.end == after.start and piece.last % len(points) == after.first
    if not closed:
        assert (pieces[0].start, pieces[-1].end) == (tuple(points[0]), tuple(points[-1]))
    for piece in pieces:
        curve = drawn(piece)
        np.testing.assert_allclose(curve[-1], piece.end, atol=1e-5)
        own = points[np.arange(piece.first, piece.last + 1) % len(points)]
        distances = np.linalg.norm(own[:, None] - curve, axis=2).min(axis=1)
        assert distances.max() <= description.precision * 1.02


@pytest.mark.parametrize("angle", [0, 0.2, 0.5, np.pi / 4, 1.3])
def test_a_rounded_rectangle_is_four_lines_and_four_arcs_wherever_it_starts(angle):
    points = rounded_rectangle(angle)
    for shift in range(0, len(points), 37):
        chain = np.roll(points, shift, axis=0)[:: 1 if shift % 2 else -1]
        found = mdl.describe_chain(chain, closed=True)
        assert "".join(p.name[0] for p in found.models) in ("la" * 4, "al" * 4)
        for arc in (p for p in found.models if p.name == "arc"):
            assert arc.radius == pytest.approx(25, abs=4)
            assert arc.sweep == pytest.approx(np.pi / 2 if shift % 2 else -np.pi / 2, abs=0.55)
    check(chain, found, closed=True)


def test_a_digital_line_is_one_line():
    for angle in np.radians(np.arange(0, 180, 7)):
        points = pixels(np.linspace((0.3, 0.4), (700 * np.cos(angle), 700 * np.sin(angle)), 5000))
        assert [p.name for p in mdl.describe_chain(points).models] == ["line"]


@pytest.mark.parametrize("sweep", [0.7, -2, 3.2, -5, 2 * np.pi, -2 * np.pi])
def test_a_digital_arc_is_one_arc(sweep):
    closed = abs(sweep) > 6
    points = pixels(circle((10.2, -7.6), 80, 1, 1 + sweep))
    found = mdl.describe_chain(points, closed=closed)
    [arc] = found.models
    assert arc.sweep == pytest.approx(sweep, abs=0.07)
    assert arc.radius == pytest.approx(80, rel=0.1 if abs(sweep) < 1 else 0.01)
    check(points, found, closed)


def slow_bits(points, precision):
    """Every cut, with lines from an SVD and Taubin's circle from another."""

    def piece(i, j):
        part, slack = points[i : j + 1], [0.6 if i else 1, 0.6 if j < len(points) - 1 else 1]
        part = (part - part.mean(axis=0)) / precision
        z = (part**2).sum(axis=1)
        lifted = np.c_[part, (z - z.mean()) / (2 * np.sqrt(z.mean()))]
        for design, bits in ((part, 32), (lifted, 48)):
            residuals = design @ np.linalg.svd(design)[2][-1]
            sigma = np.sqrt(np.mean(residuals**2))
            each = np.log2(max(sigma, 1e-9) * np.sqrt(2 * np.pi * np.e))
            if sigma <= 0.5 and (np.abs(residuals[[0, -1]]) <= slack).all():
                yield bits + ((len(part) - 1) * each + 8 if each > 0 else 0)

    best = [32]
    for j in range(1, len(points)):
        best.append(min(best[i] + bits for i in range(j) for bits in piece(i, j)))
    return best[-1]


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_cheapest_cuts(seed):
    heading = np.cumsum(np.repeat(np.random.default_rng(seed).normal(0, 0.15, 5), 14))
    points = np.cumsum(np.c_[np.cos(heading), np.sin(heading)], axis=0)
    assert mdl.describe_chain(points, 0.5).bits == pytest.approx(slow_bits(points, 0.5), abs=0.1)


steps = st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2), st.integers(1, 9)), min_size=2)


@given(steps, st.booleans(), st.sampled_from([0.5, 1.5, 4]))
def test_pieces_join_and_stay_within_the_precision(steps, closed, precision):
    steps = np.array(steps, float)
    points = np.cumsum(np.repeat(steps[:, :2], steps[:, 2].astype(int), axis=0), axis=0)
    check(points, mdl.describe_chain(points, precision, closed), closed)


def test_a_batch_equals_its_chains_alone():
    chains = [rounded_rectangle(), np.empty((0, 2)), np.ones((1, 2)), rounded_rectangle(1)[:200]]
    closed = [True, False, True, False]
    offsets = np.cumsum([0, *map(len, chains * 120)])
    pieces = mdl.describe_chains(np.concatenate(chains * 120), offsets, closed=closed * 120)
    alone = [mdl.describe_chain(c, closed=f).models for c, f in zip(chains, closed, strict=True)]
    assert [pieces.models(k) for k in range(480)] == alone * 120
    assert len(mdl.describe_chains([], [0]).sweep) == 0


def test_any_unit_and_lines_alone():
    points = rounded_rectangle()
    tiny = mdl.describe_chain(points * 1e-6 + 3, 1.5e-6, closed=True)
    assert tiny.bits == pytest.approx(mdl.describe_chain(points, closed=True).bits, abs=0.01)
    polygon = mdl.describe_chain(points, closed=True, arcs=False)
    assert {p.name for p in polygon.models} == {"line"}
    check(points, polygon, closed=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(0, 0), (np.nan, 1)], [0, 2]), "finite"),
        (([(0, 0, 0)], [0, 1]), r"shape \(n, 2\)"),
        (([(0, 0)], [0, 2]), "offsets"),
        (([(0, 0)], [0, 1], 0), "precision"),
        (([(0, 0)], [0, 1], 1, [True, False]), "closed"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mdl.describe_chains(*arguments)
