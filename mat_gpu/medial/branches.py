"""A thin mask as ordered lists of points, assembled on the host from the kernels' chains."""

import itertools
from typing import NamedTuple

import numpy as np

from mat_gpu.arrays import Array, memory_of, to_numpy
from mat_kernels.backends.cpu import CpuBackend
from mat_kernels.chains import trace_chains
from mat_kernels.grid import make_grid
from mat_kernels.masks import load_mask
from mat_kernels.medial.ink import load_thin_ink
from mat_kernels.neighbours import STEPS


class Branches(NamedTuple):
    """Branch k is the (row, column) `points` from `offsets[k]` up to `offsets[k + 1]`."""

    points: np.ndarray
    offsets: np.ndarray
    #: (branches, 2): whether each starts, and ends, on a junction pixel.
    on_junction: np.ndarray


def trace_branches(mask: np.ndarray, thin_first: bool = False) -> Branches:
    """A branch includes the junctions at its ends, and a loop repeats its first point."""
    grid = make_grid(1, *mask.shape)
    backend = CpuBackend(grid)
    load = load_thin_ink if thin_first else load_mask
    chains = trace_chains(backend, load(backend, mask.ravel().view(np.uint8)), overlap=0)
    counts, start, _ = chains.span
    used = slice(start, start + counts[0])
    cells = chains.cells[used].astype(int)
    first: np.ndarray = np.flatnonzero(chains.before[used] == 0)
    sizes = np.diff(first, append=len(cells))
    heads, tails = cells[first], cells[first + sizes - 1]
    steps = np.array([dy * grid.stride + dx for dy, dx in STEPS])
    is_junction = np.zeros(len(chains.plain), bool)
    is_junction[chains.junctions.cells[: chains.junctions.counts[0]]] = True

    # Each chain gains a cell before and after it; 0 stands for none.
    at_head, at_tail = (is_junction[ends[:, None] + steps] for ends in (heads, tails))
    before = at_head.any(1) * (heads + steps[at_head.argmax(1)])
    at_tail &= (sizes > 1)[:, None] | (tails[:, None] + steps != before[:, None])
    after = at_tail.any(1) * (tails + steps[at_tail.argmax(1)])
    after = np.where((sizes > 2) & np.isin(heads - tails, steps), heads, after)
    # Junction pixels that touch are joined by branches of two points.
    plain = ~is_junction[heads]
    junction, step = np.nonzero(at_head & ~plain[:, None] & (steps > 0))
    chain = np.concatenate([np.flatnonzero(plain), junction])
    before = np.concatenate([before[plain], np.zeros_like(junction)])
    after = np.concatenate([after[plain], heads[junction] + steps[step]])

    first, sizes, leads = first[chain], sizes[chain], before > 0
    second = np.where(sizes > 1, cells.take(first + 1, mode="clip"), after)
    order = np.lexsort(np.where(leads, (heads[chain], before), (second, heads[chain])))
    first, sizes, leads, before, after = (a[order] for a in (first, sizes, leads, before, after))
    totals = sizes + leads + (after > 0)
    offsets = np.concatenate([[0], np.cumsum(totals)])
    places = np.arange(offsets[-1]) + np.repeat(first - leads - offsets[:-1], totals)
    path = cells.take(places, mode="clip")
    path[offsets[:-1][leads]] = before[leads]
    path[offsets[1:][after > 0] - 1] = after[after > 0]
    ends = np.stack([path[offsets[:-1]], path[offsets[1:] - 1]], axis=1)
    points = np.stack(np.divmod(path, grid.stride), axis=1) - grid.margin
    return Branches(points, offsets, is_junction[ends])


def list_branches(mask: Array) -> list:
    """(n, 2) arrays of the mask's kind, in lists nested as its leading axes are."""
    if mask.ndim > 2:
        return [list_branches(image) for image in mask]
    found, offsets, _ = trace_branches(to_numpy(mask))
    if not len(found):
        return []
    points = memory_of(mask).adopt(found)
    return [points[begin:end] for begin, end in itertools.pairwise(offsets.tolist())]
