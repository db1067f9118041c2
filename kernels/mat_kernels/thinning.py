"""Thinning ink to one pixel (Guo and Hall 1989, algorithm A1)."""

from mat_kernels.compiler.ops import where
from mat_kernels.compiler.stage import Index, Pointer, Value, stage
from mat_kernels.grid import Grid
from mat_kernels.neighbours import is_simple, ring_of, two_of
from mat_kernels.program import Buffer, Program
from mat_kernels.worklist import new_worklist, run_worklist

#: The ink, and its pixels that go in this turn and that would go in either.
Masks = tuple[Pointer, Pointer, Pointer]


@stage
def find_deletable(w: Index, turn: int, grid: Grid, masks: Masks) -> None:
    """Guo and Hall's conditions; even and odd turns peel opposite sides."""
    ink, now, deletable = masks
    ring = ring_of(ink, w, grid)
    e, ne, n, nw, west, sw, s, se = ring
    one_way = (e | ne, n | nw, west | sw, s | se)
    other_way = (ne | n, nw | west, sw | s, se | e)
    surrounded = one_way[0] & one_way[1] & one_way[2] & one_way[3]
    surrounded &= other_way[0] & other_way[1] & other_way[2] & other_way[3]
    surplus = ink[w] & is_simple(ring) & two_of(*one_way) & two_of(*other_way) & ~surrounded
    facing_east = surplus & (~e | (se & ~ne & ~n))
    facing_west = surplus & (~west | (nw & ~sw & ~s))
    now[w] = where(turn & 1 == 0, facing_east, facing_west)
    deletable[w] = facing_east | facing_west


@stage
def peel(w: Index, turn: int, grid: Grid, masks: Masks) -> tuple[Value, Value, Value]:
    ink, now, deletable = masks
    deleted = now[w]
    ink[w] &= ~deleted
    return deletable[w], deleted, deletable[w]


@stage(atomics=True)
def guo_hall(lane: Index, _: int, grid: Grid, worklist: Pointer, masks: Masks) -> None:
    run_worklist(lane, grid, worklist, find_deletable, peel, masks)


def thin(program: Program, ink: Buffer) -> None:
    """Thin a mask in place."""
    marks = [program.empty(program.grid.words, ink.dtype) for _ in range(2)]
    program.for_each_block(guo_hall, 1, new_worklist(program), (ink, *marks))
