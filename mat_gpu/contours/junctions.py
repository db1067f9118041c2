"""Junctions: places where three arms or more meet."""

import dataclasses

import numpy as np

from mat_gpu.contours.clusters import cluster, cluster_means
from mat_gpu.contours.paths import Paths, as_xy
from mat_kernels.contours.crossings import find_crossings

TYPES = ("T", "Y", "X", "arrow", "star")
#: In pixels before any resizing: the gap that a line may leave; the distance within which crossings
#: are one; the least length of an arm; and the length over which its direction is taken.
_GAP, _MERGE, _STUB, _ARM = 1.1, 2.0, 2.0, 6.0
#: In degrees: how far from straight a T's bar may be, and the angle under which arms are one.
_T_SLACK, _SAME_ARM = 20, 3
_MAX_CROSSINGS = 5_000_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Junctions:
    """The places where a drawing's contours meet or cross, with their arms and angles.

    Junction k has the arms from `offsets[k]` up to `offsets[k + 1]`, in clockwise order.
    """

    #: (n, 2): x and y.
    positions: np.ndarray
    offsets: np.ndarray
    #: By arm: the degrees to the next arm, which add up to 360 at each junction.
    angles: np.ndarray
    #: By arm: its contour, and how many pixels along that contour it starts.
    contours: np.ndarray
    places: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        counts = ", ".join(f"{np.count_nonzero(self.types == kind)} {kind}" for kind in TYPES)
        return f"<Junctions: {counts}>"

    @property
    def arms(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def min_angles(self) -> np.ndarray:
        return np.minimum.reduceat(self.angles, self.offsets[:-1])

    @property
    def max_angles(self) -> np.ndarray:
        return np.maximum.reduceat(self.angles, self.offsets[:-1])

    @property
    def types(self) -> np.ndarray:
        """Three arms are a Y, T or arrow by their widest angle; four an X; more a star."""
        bend = self.max_angles - 180
        cases = [self.arms > 4, self.arms == 4, bend > _T_SLACK, bend < -_T_SLACK]
        return np.select(cases, ["star", "X", "arrow", "Y"], "T")


def _crossings(flat: Paths) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) each: the two pieces, and the place on each."""
    ends = flat.segments.reshape(-1, 2, 2)
    boxes = np.hstack([ends.min(axis=1) - _GAP, ends.max(axis=1) + _GAP])
    order = np.argsort(boxes[:, 0], kind="stable")
    inputs = flat.segments[order], boxes[order], _GAP / np.maximum(flat.lengths[order], 1e-9)
    room = 4 * len(order)
    while True:
        pairs, places = np.empty((room, 2), np.int64), np.empty((room, 2))
        count = find_crossings(*inputs, pairs, places)
        if count <= room:
            return order[pairs[:count]], places[:count]
        if count > max(_MAX_CROSSINGS, 8 * len(order)):
            raise ValueError(f"the contours cross over {_MAX_CROSSINGS:,} times; thin them out")
        room = count


def _passes(flat: Paths, travelled: np.ndarray) -> tuple[np.ndarray, ...]:
    """Clusters of crossings; and each pass through one: its cluster, contour, entry and exit."""
    pieces, places = _crossings(flat)
    contour = flat.contour_of[pieces]
    along = travelled[pieces] + places.clip(0, 1) * flat.lengths[pieces]
    along -= travelled[flat.offsets[contour]]
    whole, closed = flat.contour_lengths[contour], flat.closed[contour]
    # A contour meets itself at every joint, which is no crossing.
    apart = np.abs(along[:, 0] - along[:, 1])
    apart = np.where(closed[:, 0], np.minimum(apart, whole[:, 0] - apart), apart)
    real = (contour[:, 0] != contour[:, 1]) | (apart > _ARM)
    along = np.where(closed & (along > whole - _ARM / 2), along - whole, along)
    points = flat.points(pieces[real, 0], places[real, 0])
    labels = cluster(points, _MERGE)
    label, contour, along = np.repeat(labels, 2), contour[real].ravel(), along[real].ravel()
    order = np.lexsort((along, contour, label))
    label, contour, along = label[order], contour[order], along[order]
    fresh = np.ones(len(label), bool)
    fresh[1:] = (np.diff(label) != 0) | (np.diff(contour) != 0) | (np.diff(along) > _ARM)
    first, last = along[fresh], along[np.roll(fresh, -1)]
    return cluster_means(points, labels), label[fresh], contour[fresh], first, last


def _angles_to_next(label: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Arms are in order of label and then of direction."""
    angles, first = np.roll(direction, -1) - direction, np.diff(label, prepend=-1) > 0
    last = np.roll(first, -1)
    angles[last] = direction[first] + 360 - direction[last]
    return angles


def find_junctions(drawing: Paths) -> Junctions:
    scale = drawing.zoom
    flat = dataclasses.replace(drawing, segments=drawing.segments / scale).flattened()
    travelled = np.concatenate([[0], np.cumsum(flat.lengths)])
    centres, label, contour, first, last = _passes(flat, travelled)
    # Each pass has an arm backwards and one forwards, unless the contour ends there.
    start, sign = np.append(first, last), np.repeat([-1, 1], len(first))
    label, contour = np.tile(label, 2), np.tile(contour, 2)
    whole, closed = flat.contour_lengths[contour], flat.closed[contour]
    room = np.where(closed, whole / 3, np.where(sign > 0, whole - start, start))

    def point_at(along: np.ndarray) -> np.ndarray:
        along = np.where(closed, along % whole, along) + travelled[flat.offsets[contour]]
        piece = np.searchsorted(travelled, along) - 1
        piece = piece.clip(flat.offsets[contour], flat.offsets[contour + 1] - 1)
        return flat.points(piece, (along - travelled[piece]) / flat.lengths[piece].clip(1e-9))

    heading = point_at(start + sign * np.minimum(room, _ARM)) - point_at(start)
    direction = np.angle(heading, deg=True) % 360
    arms = np.flatnonzero(room > _STUB)
    arms = arms[np.lexsort((direction[arms], label[arms]))]
    arms = arms[_angles_to_next(label[arms], direction[arms]) >= _SAME_ARM]  # a line drawn twice
    counts = np.bincount(label[arms], minlength=len(centres))
    arms = arms[counts[label[arms]] >= 3]
    return Junctions(
        positions=as_xy(centres[counts >= 3]) * scale,
        offsets=np.concatenate([[0], np.cumsum(counts[counts >= 3])]),
        angles=_angles_to_next(label[arms], direction[arms]),
        contours=contour[arms],
        places=np.where(closed, start % whole, start)[arms] * scale,
    )
