"""Dividing an image's ink into an exact top fraction by score, and the rest."""

from mat_kernels.compiler.memory import layer
from mat_kernels.compiler.ops import where
from mat_kernels.compiler.stage import Pointer, stage
from mat_kernels.grid import Grid, packed, position
from mat_kernels.masks import load_mask
from mat_kernels.medial.cuts import ABSENT, Keys, find_cuts, is_on_top, level_of, new_keys, tie_of
from mat_kernels.program import Buffer, Program
from mat_kernels.ranks import rank_of, rank_words

_SCORED, _UNSCORED = 0, 1


@stage
def write_split_key(
    i: int, grid: Grid, ink: Pointer, ranks: Pointer, scored: Pointer, scores: Pointer, keys: Keys
) -> None:
    y, x = position(grid, i)
    j = packed(grid, y, x)
    k = rank_of(i, ink, ranks)
    keys.ties[k] = tie_of(y, x)
    layer(keys.levels, _SCORED, keys.room)[k] = where(scored[j] != 0, level_of(scores[j]), ABSENT)
    layer(keys.levels, _UNSCORED, keys.room)[k] = where(scored[j] != 0, ABSENT, 0)


@stage
def assign_part(
    i: int, grid: Grid, ink: Pointer, ranks: Pointer, keys: Keys, top: Pointer, bottom: Pointer
) -> None:
    j = packed(grid, *position(grid, i))
    k = rank_of(i, ink, ranks)
    on_top = is_on_top(keys, _SCORED, k) | is_on_top(keys, _UNSCORED, k)
    top[j] = on_top
    bottom[j] = not on_top


def store_split(
    program: Program, source: Buffer, scored: Buffer, scores: Buffer, fraction: float
) -> tuple[Buffer, Buffer]:
    """Scored and unscored ink are divided apart, in the same proportion."""
    ink = load_mask(program, source)
    ranks, count = rank_words(program, ink)
    keys = new_keys(program, count, groups=2)
    program.for_each_point(write_split_key, ink, ink, ranks, scored, scores, keys)
    find_cuts(program, keys, fraction, scored_groups=1)
    top = program.image(bool, cleared=True)
    bottom = program.image(bool, cleared=True)
    program.for_each_point(assign_part, ink, ink, ranks, keys, top, bottom)
    return top, bottom
