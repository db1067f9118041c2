"""A thin mask as ordered lists of points, assembled on the host from the kernels' chains."""

import itertools
from typing import NamedTuple

import numpy as np

from mat_gpu.arrays import Array, memory_of, to_numpy
from mat_gpu.batches import run_on_maps
from mat_kernels.chains import trace_chains
from mat_kernels.grid import make_grid
from mat_kernels.masks import load_mask
from mat_kernels.medial.ink import load_thin_ink
from mat_kernels.neighbours import STEPS
from mat_kernels.program import Buffer, Program


class Branches(NamedTuple):
    """Branch k is the (row, column) `points` from `offsets[k]` up to `offsets[k + 1]`."""

    points: np.ndarray
    offsets: np.ndarray
    #: (branches, 2): whether each starts, and ends, on a junction pixel.
    on_junction: np.ndarray


class _Chains(NamedTuple):
    """Chain k is `cells[first[k]:][:sizes[k]]`. It has no junction, unless it is one by itself."""

    cells: np.ndarray
    first: np.ndarray
    sizes: np.ndarray
    #: By cell.
    is_junction: np.ndarray


class _Pieces(NamedTuple):
    """A branch is a chain with a cell before and after it; 0 stands for none."""

    chain: np.ndarray
    before: np.ndarray
    after: np.ndarray


def _chains_job(program: Program, source: Buffer, thin_first: bool) -> list[Buffer]:
    mask = (load_thin_ink if thin_first else load_mask)(program, source)
    chains, _, junctions = trace_chains(program, mask, overlap=0)
    return [chains.count, chains.cells, chains.before, junctions]


def _find_chains(mask: np.ndarray, thin_first: bool) -> _Chains:
    count, cells, before, junctions = run_on_maps(
        _chains_job, [mask.astype(bool, copy=False)], "cpu", thin_first
    )
    used = slice(1, 1 + count[0])  # without an overlap, slots start at 1
    first = np.flatnonzero(before[used] == 0)
    is_junction = np.unpackbits(junctions.view(np.uint8), bitorder="little").view(bool)
    return _Chains(cells[used].astype(int), first, np.diff(first, append=count[0]), is_junction)


def _attach_junctions(chains: _Chains, steps: np.ndarray) -> _Pieces:
    """Give each chain the junctions at its ends, and each loop its own first cell."""
    heads = chains.cells[chains.first]
    tails = chains.cells[chains.first + chains.sizes - 1]
    at_head = chains.is_junction[heads[:, None] + steps]
    before = at_head.any(1) * (heads + steps[at_head.argmax(1)])
    at_tail = chains.is_junction[tails[:, None] + steps]
    # A chain of one cell must not take the same junction twice.
    at_tail &= (chains.sizes > 1)[:, None] | (tails[:, None] + steps != before[:, None])
    after = at_tail.any(1) * (tails + steps[at_tail.argmax(1)])
    is_loop = (chains.sizes > 2) & np.isin(heads - tails, steps)
    after = np.where(is_loop, heads, after)
    # Junction pixels that touch are joined by branches of two points.
    plain = ~chains.is_junction[heads]
    junction, step = np.nonzero(at_head & ~plain[:, None] & (steps > 0))
    return _Pieces(
        chain=np.concatenate([np.flatnonzero(plain), junction]),
        before=np.concatenate([before[plain], np.zeros_like(junction)]),
        after=np.concatenate([after[plain], heads[junction] + steps[step]]),
    )


def _in_reading_order(chains: _Chains, pieces: _Pieces) -> _Pieces:
    """By each branch's first cell, and then its second."""
    first = chains.first[pieces.chain]
    head = chains.cells[first]
    has_second = chains.sizes[pieces.chain] > 1
    second = np.where(has_second, chains.cells.take(first + 1, mode="clip"), pieces.after)
    order = np.lexsort(np.where(pieces.before > 0, (head, pieces.before), (second, head)))
    return _Pieces(*(values[order] for values in pieces))


def _join(chains: _Chains, pieces: _Pieces) -> tuple[np.ndarray, np.ndarray]:
    """The cells of all branches in a row, and where each starts."""
    leads = pieces.before > 0
    trails = pieces.after > 0
    lengths = chains.sizes[pieces.chain] + leads + trails
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    shifts = chains.first[pieces.chain] - leads - offsets[:-1]
    path = chains.cells.take(np.arange(offsets[-1]) + np.repeat(shifts, lengths), mode="clip")
    path[offsets[:-1][leads]] = pieces.before[leads]
    path[offsets[1:][trails] - 1] = pieces.after[trails]
    return path, offsets


def trace_branches(mask: np.ndarray, thin_first: bool = False) -> Branches:
    """A branch includes the junctions at its ends, and a loop repeats its first point."""
    grid = make_grid(*mask.shape)
    chains = _find_chains(mask, thin_first)
    steps = np.array([dy * grid.stride + dx for dy, dx in STEPS])
    path, offsets = _join(chains, _in_reading_order(chains, _attach_junctions(chains, steps)))
    ends = np.stack([path[offsets[:-1]], path[offsets[1:] - 1]], axis=1)
    points = np.stack(np.divmod(path - grid.origin, grid.stride), axis=1)
    return Branches(points, offsets, chains.is_junction[ends])


def list_branches(mask: Array) -> list:
    """(n, 2) arrays of the mask's kind, in lists nested as its leading axes are."""
    if mask.ndim > 2:
        return [list_branches(image) for image in mask]
    found, offsets, _ = trace_branches(to_numpy(mask))
    if not len(found):
        return []
    points = memory_of(mask).adopt(found)
    return [points[begin:end] for begin, end in itertools.pairwise(offsets.tolist())]
