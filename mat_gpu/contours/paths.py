"""The geometry of contours: chains of lines and circular arcs on a page.

Points are complex numbers x + iy here. A place on a segment runs from 0 to 1, evenly by length.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from mat_gpu.limits import check_size

#: Ends nearer than this, in pixels, are one point.
JOINED = 1e-3
#: How far the straight pieces that stand in for an arc stray from it, in pixels.
FLATNESS = 0.02
#: These keep the work that a small file can ask for within bounds.
MAX_COORDINATE, MAX_LENGTH = 1e7, 2e7


class Spans(NamedTuple):
    """Parts of segments, in order along the contours."""

    segment: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def middle(self) -> np.ndarray:
        return (self.low + self.high) / 2

    def select(self, chosen: np.ndarray) -> "Spans":
        return Spans(*(column[chosen] for column in self))


def as_rows(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Rows of x1, y1, x2, y2."""
    return np.stack([starts, ends], axis=1).astype(complex, copy=False).view(float)


def as_xy(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def offsets_of(opens: np.ndarray) -> np.ndarray:
    """Offsets for rows of which the first, and those marked, open a group."""
    marked = np.flatnonzero(opens[1:]) + 1
    return np.concatenate([[0], marked, [len(opens)]]) if len(opens) else np.zeros(1, int)


def run_indices(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these lengths laid end to end, each item's run and its place in the run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]


def _chord_share(sweeps: np.ndarray) -> np.ndarray:
    return np.sinc(sweeps / 360)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """x is the column and y the row, from 0 at the centre of the top left pixel.

    Angles are in degrees, and grow from the x axis towards the y axis: clockwise, as seen.
    """

    #: (n, 4): x1, y1, x2, y2. Within a contour, a segment starts where the one before ends.
    segments: np.ndarray
    #: (n,): how far each segment turns on its way; 0 for a line.
    sweeps: np.ndarray
    #: Contour k is the segments from `offsets[k]` up to `offsets[k + 1]`.
    offsets: np.ndarray
    #: The page: (height, width).
    shape: tuple[int, int]
    name: str = ""
    #: The file name of the photo behind the drawing, if known.
    photo: str = ""
    #: How much the drawing has been enlarged, which must not open its junctions.
    zoom: float = 1

    def __post_init__(self) -> None:
        for name, kind in (("segments", float), ("sweeps", float), ("offsets", int)):
            array = np.array(getattr(self, name), kind, order="C")
            array.flags.writeable = False  # properties are cached
            object.__setattr__(self, name, array)
        height, width = map(int, self.shape)
        check_size(height, width, "the page")
        object.__setattr__(self, "shape", (height, width))
        if not 1e-6 <= self.zoom <= 1e6:
            raise ValueError(f"zoom must be from a millionth to a million, not {self.zoom!r}")
        count, offsets = len(self.segments), self.offsets
        if self.segments.shape != (count, 4) or self.sweeps.shape != (count,):
            raise ValueError("segments need the shape (n, 4), and sweeps (n,)")
        if not (len(offsets) and offsets[0] == 0 and offsets[-1] == count) or (
            (np.diff(offsets) < 1).any()
        ):
            raise ValueError(f"offsets must rise from 0 to {count}, the number of segments")
        if not (np.abs(self.segments) <= MAX_COORDINATE).all():
            raise ValueError(f"a coordinate is NaN or beyond {MAX_COORDINATE:,.0f} pixels")
        if not (np.abs(self.sweeps) < 360).all():
            raise ValueError("an arc must turn by less than 360 degrees; a circle takes two")
        if self.lengths.sum() > MAX_LENGTH:
            raise ValueError(f"the contours are over {MAX_LENGTH:,.0f} pixels long in all")
        if (np.abs(self.starts[1:] - self.ends[:-1]) > JOINED)[~self.opens[1:]].any():
            raise ValueError("a segment does not start where the one before it in its contour ends")

    def __repr__(self) -> str:
        arcs = np.count_nonzero(self.sweeps)
        counts = f"{len(self)} contours of {len(self.segments) - arcs} lines and {arcs} arcs"
        return f"<{type(self).__name__} {self.name!r}, shape={self.shape}: {counts}>"

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def starts(self) -> np.ndarray:
        return self.segments.view(complex)[:, 0]

    @property
    def ends(self) -> np.ndarray:
        return self.segments.view(complex)[:, 1]

    @property
    def centre(self) -> complex:
        return complex(self.shape[1] - 1, self.shape[0] - 1) / 2

    @functools.cached_property
    def contour_of(self) -> np.ndarray:
        """The contour that each segment belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @property
    def opens(self) -> np.ndarray:
        """Whether each segment is the first of its contour."""
        return np.diff(self.contour_of, prepend=-1) > 0

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        """Of each segment, in pixels."""
        return np.abs(self.ends - self.starts) / _chord_share(self.sweeps)

    @functools.cached_property
    def contour_lengths(self) -> np.ndarray:
        return np.bincount(self.contour_of, self.lengths, len(self)).astype(float)

    @functools.cached_property
    def closed(self) -> np.ndarray:
        """Whether each contour ends where it starts."""
        gaps = np.abs(self.starts[self.offsets[:-1]] - self.ends[self.offsets[1:] - 1])
        return (gaps <= JOINED) & (self.contour_lengths > 2 * JOINED)

    def points(self, segment: np.ndarray, place: np.ndarray) -> np.ndarray:
        share = place
        if self.sweeps.any():
            sweep = self.sweeps[segment]
            share = place * _chord_share(sweep * place) / _chord_share(sweep)
            share = share * np.exp(0.5j * np.radians(sweep) * (place - 1))
        return self.starts[segment] + (self.ends - self.starts)[segment] * share

    def divide(self, counts: np.ndarray) -> Spans:
        """Each segment in that many equal spans, rounded up, and at least one."""
        counts = np.maximum(np.ceil(counts), 1).astype(int)
        segment, k = run_indices(counts)
        parts = counts[segment]
        return Spans(segment, k / parts, (k + 1) / parts)

    @functools.cached_property
    def steps(self) -> Spans:
        """Spans of at most one pixel: the places at which properties are sampled."""
        return self.divide(self.lengths)

    @functools.cached_property
    def step_points(self) -> np.ndarray:
        return self.points(self.steps.segment, self.steps.middle)

    @functools.cached_property
    def step_lengths(self) -> np.ndarray:
        return self.lengths[self.steps.segment] * (self.steps.high - self.steps.low)

    def step_of(self, spans: Spans) -> np.ndarray:
        """The step in which each span's middle lies."""
        first = np.flatnonzero(self.steps.low == 0)[spans.segment]
        return first + (spans.middle / self.steps.high[first]).astype(int)

    def _of_spans(self, spans: Spans, sweeps: np.ndarray, opens: np.ndarray) -> Self:
        starts = self.points(spans.segment, spans.low)
        ends = self.points(spans.segment, spans.high)
        ends = np.where(spans.high == 1, self.ends[spans.segment], ends)  # without rounding
        return dataclasses.replace(
            self, segments=as_rows(starts, ends), sweeps=sweeps, offsets=offsets_of(opens)
        )

    def flat_spans(self, flatness: float = FLATNESS) -> Spans:
        return self.divide(np.sqrt(self.lengths * np.radians(np.abs(self.sweeps)) / (8 * flatness)))

    def flattened(self, flatness: float = FLATNESS) -> Self:
        """With short lines in place of the arcs."""
        if not self.sweeps.any():
            return self
        spans = self.flat_spans(flatness)
        opens = self.opens[spans.segment] & (spans.low == 0)
        return self._of_spans(spans, np.zeros(len(opens)), opens)

    def take(self, spans: Spans) -> Self:
        """Only these spans. Those that touch stay one segment, and one contour."""
        segment, low, high = spans
        fresh = np.ones(len(segment), bool)
        fresh[1:] = (segment[1:] != segment[:-1]) | (low[1:] != high[:-1])
        segment, low, high = segment[fresh], low[fresh], high[np.roll(fresh, -1)]
        opens = self.opens[segment] | (low > 0)
        opens[1:] |= (segment[1:] != segment[:-1] + 1) | (high[:-1] < 1)
        # A loop that is cut open must not also fall apart at the point where it happened to start.
        fragment, order = np.cumsum(opens) - 1, np.arange(len(segment))
        contour = self.contour_of[segment]
        for head in np.flatnonzero(self.closed[contour] & self.opens[segment] & (low == 0)):
            tail = np.searchsorted(contour, contour[head], "right") - 1
            reaches_seam = high[tail] == 1 and segment[tail] + 1 == self.offsets[contour[head] + 1]
            if reaches_seam and fragment[tail] != fragment[head]:
                last = tail + 1 - np.searchsorted(fragment, fragment[tail])
                order[head : tail + 1] = np.roll(order[head : tail + 1], last)
                opens[head] = False
        spans = Spans(segment, low, high).select(order)
        sweeps = self.sweeps[spans.segment] * (spans.high - spans.low)
        return self._of_spans(spans, sweeps, opens[order])

    def select(self, chosen: np.ndarray) -> Self:
        """The whole contours that a bool mask, or a list of indices, picks. Their order is kept."""
        mask = np.zeros(len(self), bool)
        mask[chosen] = True
        kept = mask[self.contour_of]
        return dataclasses.replace(
            self,
            segments=self.segments[kept],
            sweeps=self.sweeps[kept],
            offsets=offsets_of(self.opens[kept]),
        )

    def spans_where(self, test: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Spans:
        """The parts whose points pass `test(points, segments)`, to within a millionth of a step.

        A part shorter than a step, with nothing like it at either end of the step, is overlooked.
        """
        segment, low, high = self.steps
        at_low, at_high = (test(self.points(segment, place), segment) for place in (low, high))
        cut = np.flatnonzero(at_low != at_high)
        good = np.where(at_low, low, high)[cut]
        bad, first = np.where(at_low, high, low)[cut], good
        for _ in range(20 if len(cut) else 0):
            middle = (good + bad) / 2
            passes = test(self.points(segment[cut], middle), segment[cut])
            good, bad = np.where(passes, middle, good), np.where(passes, bad, middle)
        low, high, kept = low.copy(), high.copy(), at_low | at_high
        low[cut], high[cut] = np.minimum(first, good), np.maximum(first, good)
        kept[cut[good == first]] = False
        return Spans(segment, low, high).select(kept)


def joined(first: Paths, second: Paths) -> Paths:
    """The contours of both, on the page of the first."""
    return dataclasses.replace(
        first,
        segments=np.concatenate([first.segments, second.segments]),
        sweeps=np.concatenate([first.sweeps, second.sweeps]),
        offsets=np.concatenate([first.offsets, second.offsets[1:] + len(first.segments)]),
    )
