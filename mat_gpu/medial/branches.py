"""A thin mask as ordered lists of points, assembled on the host from the kernels' chains."""

import itertools

import numpy as np

from mat_gpu.arrays import Array, memory_of, to_numpy
from mat_kernels.backends.cpu import CpuBackend
from mat_kernels.chains import trace_chains
from mat_kernels.grid import make_grid
from mat_kernels.masks import load_mask
from mat_kernels.neighbours import STEPS


def _paths(mask: np.ndarray) -> list[np.ndarray]:
    grid = make_grid(1, *mask.shape)
    backend = CpuBackend(grid)
    chains = trace_chains(backend, load_mask(backend, mask.ravel().view(np.uint8)), overlap=0)
    counts, start, _ = chains.span
    used = slice(start, start + counts[0])
    cells = chains.cells[used].tolist()
    bounds = [*np.flatnonzero(chains.before[used] == 0).tolist(), len(cells)]
    junctions = set(chains.junctions.cells[: chains.junctions.counts[0]].tolist())
    offsets = [dy * grid.stride + dx for dy, dx in STEPS]

    def junctions_at(cell: int) -> list[int]:
        return [cell + offset for offset in offsets if cell + offset in junctions]

    paths = []
    for begin, end in itertools.pairwise(bounds):
        path = cells[begin:end]
        if path[0] in junctions:
            # Junction pixels that touch are joined by branches of two points.
            paths += [[path[0], other] for other in junctions_at(path[0]) if other > path[0]]
        elif len(path) > 2 and path[0] - path[-1] in offsets:
            paths.append([*path, path[0]])
        elif len(path) == 1:
            ends = junctions_at(path[0])
            paths.append(ends[:1] + path + ends[1:])
        else:
            paths.append(junctions_at(path[0]) + path + junctions_at(path[-1]))
    return [np.stack(np.divmod(path, grid.stride), axis=1) - grid.margin for path in sorted(paths)]


def list_branches(mask: Array) -> list:
    """(n, 2) arrays of the mask's kind, in lists nested as its leading axes are."""
    if mask.ndim > 2:
        return [list_branches(image) for image in mask]
    paths = _paths(to_numpy(mask))
    if not paths:
        return []
    points = memory_of(mask).adopt(np.concatenate(paths))
    bounds = itertools.accumulate(map(len, paths), initial=0)
    return [points[begin:end] for begin, end in itertools.pairwise(bounds)]
