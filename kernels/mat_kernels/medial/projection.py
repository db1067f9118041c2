"""Carrying scores from the axis to the ink: a pixel takes the best that its `rays` meet."""

from typing import Any, NamedTuple

import numpy as np

from mat_kernels.compiler.bits import bits_from, is_set
from mat_kernels.compiler.block import barrier, block_size, item
from mat_kernels.compiler.lanes import WIDTH
from mat_kernels.compiler.ops import ONE, ZERO, any_lane, first, to_float, where
from mat_kernels.compiler.stage import Index, Pointer, stage
from mat_kernels.grid import Grid, packed, pixel, position, write_pixel
from mat_kernels.medial.rays import (
    MAX_SIDES,
    Points,
    Rays,
    cell_of,
    find_open,
    follow_rays,
    new_rays,
    normal_table,
    send_rays,
)
from mat_kernels.medial.scores import MEASURES, AxisScores
from mat_kernels.program import Buffer, Program
from mat_kernels.tiles import compact, count_tiles, new_list


class Maps(NamedTuple):
    """The results, as callers have them."""

    ink: Any
    scored: Any
    separation: Any
    parallelism: Any
    taper: Any
    mirror: Any


@stage(lanes=2 * WIDTH)
def start_maps(y: int, x: Index, grid: Grid, ink: Pointer, maps: Maps) -> None:
    write_pixel(grid, maps.ink, y, x, is_set(ink, pixel(grid, y, x)))
    write_pixel(grid, maps.scored, y, x, False)
    for scores in maps[2:]:
        write_pixel(grid, scores, y, x, ZERO)


@stage
def take_scores(
    k: Index,
    grid: Grid,
    points: Points,
    rays: Rays,
    skeleton: Pointer,
    scores: AxisScores,
    maps: Maps,
) -> None:
    i = cell_of(points, k)
    separation = parallelism = taper = mirror = to_float(i * 0)
    scored = has_rays = stopped_inside = i < 0
    for side in range(MAX_SIDES):
        end = item(rays.ends, side * rays.batch, k, points.size)
        if not any_lane(end >= 0):
            break
        has_rays |= end >= 0
        y, x = position(grid, end)
        inside = (end >= grid.origin) & (y < grid.height) & (x < grid.width)
        stopped_inside |= inside
        end = where(inside, end, i)
        met = bits_from(skeleton, end) & 1 != 0
        scored |= met
        values = 4 * where(met, scores.slots[end], 0)
        separation = where(met, max(separation, scores.values[values]), separation)
        parallelism = where(met, max(parallelism, scores.values[values + 1]), parallelism)
        taper = where(met, max(taper, scores.values[values + 2]), taper)
        mirror = where(met, max(mirror, scores.values[values + 3]), mirror)
    j = packed(grid, *position(grid, i))
    maps.scored[j] = scored
    # A line is as separate as can be if all the space around it runs out of the image.
    maps.separation[j] = where(has_rays & ~stopped_inside, ONE, separation)
    maps.parallelism[j] = parallelism
    maps.taper[j] = taper
    maps.mirror[j] = mirror


@stage
def project_tile(
    lane: Index,
    tile: int,
    grid: Grid,
    masks: tuple[Pointer, Pointer, Pointer],
    nearest: Pointer,
    normals: Pointer,
    scores: AxisScores,
    maps: Maps,
) -> None:
    ink, skeleton, open_cells = masks
    listed = new_list(lane)
    rays = new_rays(lane)
    start, total = compact(lane, grid, ink, tile, listed)
    for skipped in range(0, total, rays.batch):
        points = Points(start, listed, skipped, min(total - skipped, rays.batch))
        going = send_rays(lane, grid, points, ink, normals, rays)
        follow_rays(lane, grid, going, open_cells, nearest, rays)
        for done in range(0, points.size, block_size(lane)):
            if done + first(lane) < points.size:
                take_scores(done + lane, grid, points, rays, skeleton, scores, maps)
        barrier(lane)  # before the lists are filled again


def project(
    program: Program, ink: Buffer, skeleton: Buffer, nearest: Buffer, scores: AxisScores
) -> Maps:
    maps = Maps(*map(program.image, [bool, bool] + [np.float32] * len(MEASURES)))
    open_cells = program.mask()
    program.for_each_word(find_open, ink, skeleton, open_cells)
    program.for_each_pixel(start_maps, ink, maps)
    args = ((ink, skeleton, open_cells), nearest, program.table(normal_table), scores, maps)
    program.for_each_block(project_tile, count_tiles(program.grid), *args)
    return maps
