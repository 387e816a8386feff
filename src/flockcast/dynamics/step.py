"""One step of the model, for sixteen particles at a time.

`search` is None where neighbours are those within the radius. numba then drops the branches that use it, so the search
for the nearest is compiled only for those who ask for it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from flockcast.compiled.buffers import columns
from flockcast.compiled.elementary import cos_sin, exp, log
from flockcast.compiled.jit import inlined, kernel
from flockcast.compiled.lanes import (
    WIDTH,
    full,
    lane_numbers,
    load,
    signed_total,
    sqrt,
    store,
    to_float,
    truncate,
    where,
)
from flockcast.compiled.threefry import threefry
from flockcast.dynamics.alignment import Sums, sum_nearest, sum_within_radius
from flockcast.dynamics.crowds import order_crowds
from flockcast.dynamics.flock import CHUNK, UNIT, CellIndex, Flock, count_band, locate, sort_band
from flockcast.dynamics.law import Law
from flockcast.geometry.cells import Cells, candidate_runs
from flockcast.geometry.nearest import Found, Search, enclose, nothing_found
from flockcast.geometry.ticks import TICKS


class Scratch(NamedTuple):
    """One thread's working memory for a chunk."""

    sums: Sums
    cos: Any
    sin: Any
    found: Found


def make_scratch(nearest: int) -> Scratch:
    *sums, cos, sin = columns(CHUNK, *[np.float32] * 5)
    return Scratch(Sums(*sums), cos, sin, nothing_found(nearest))


@inlined
def _direction(x: Any, y: Any, ux: Any, uy: Any) -> tuple[Any, Any]:
    """(x, y) normalized, or the old heading where the neighbours cancel."""
    length = sqrt(x * x + y * y)
    scale, defined = 1.0 / length, length > 1e-15
    return where(defined, x * scale, ux), where(defined, y * scale, uy)


@inlined
def _displacement(sides: Any) -> Any:
    """A displacement in box sides, as the nearest even number of ticks modulo the box."""
    half_ticks = (sides - to_float(truncate(sides))) * (TICKS / 2)
    return truncate(half_ticks + (where(half_ticks < 0.0, half_ticks * 0.0, 1.0) - 0.5)) << 1


@inlined
def _turn_and_move(law: Law, old: Flock, new: Flock, i: int, scratch: Scratch, slot: int) -> None:
    ux, uy, speed = load(old.ux, i, WIDTH), load(old.uy, i, WIDTH), load(old.speed, i, WIDTH)
    cos, sin = load(scratch.cos, slot, WIDTH), load(scratch.sin, slot, WIDTH)
    mean_x, mean_y = load(scratch.sums.x, slot, WIDTH), load(scratch.sums.y, slot, WIDTH)
    new_speed = speed
    if law.speeds_vary or law.vectorial:
        share = 1.0 / load(scratch.sums.weight, slot, WIDTH)
        mean_x, mean_y = mean_x * share, mean_y * share
        order = sqrt(mean_x * mean_x + mean_y * mean_y)
        order = where(order < 1.0, order, 1.0)
        new_speed = exp(law.beta * (log(order) if law.power else order - 1.0))

    if law.vectorial:
        new_ux, new_uy = _direction(mean_x + law.eta * cos, mean_y + law.eta * sin, ux, uy)
    else:
        along_x, along_y = _direction(mean_x, mean_y, ux, uy)
        new_ux, new_uy = along_x * cos - along_y * sin, along_x * sin + along_y * cos

    if law.forward:
        ux, uy, speed = new_ux, new_uy, new_speed
    store(new.x, i, load(old.x, i, WIDTH) + _displacement(ux * (speed * law.stride_x)))
    store(new.y, i, load(old.y, i, WIDTH) + _displacement(uy * (speed * law.stride_y)))
    store(new.ux, i, new_ux)
    store(new.uy, i, new_uy)
    store(new.speed, i, new_speed)
    store(new.identity, i, load(old.identity, i, WIDTH))


@inlined
def _survey(grid: Cells, search: Search | None, flock: Flock, index: CellIndex, chunk: int, total: Any) -> None:
    """Locate a chunk's particles for the next sort, and add their headings to `total`.

    A `total` of length 4 also gets the sums of cos 2θ and sin 2θ.
    """
    locate(grid, search, flock, index, chunk)
    sum_x = sum_y = full(np.uint32(0), WIDTH)
    for i in range(chunk * CHUNK, min((chunk + 1) * CHUNK, grid.n), WIDTH):
        real = lane_numbers(WIDTH) < grid.n - i
        sum_x += truncate(where(real, load(flock.ux, i, WIDTH), 0.0) * UNIT)
        sum_y += truncate(where(real, load(flock.uy, i, WIDTH), 0.0) * UNIT)
    total[0] += signed_total(sum_x)
    total[1] += signed_total(sum_y)
    if len(total) > 2:
        sum_x = sum_y = full(np.uint32(0), WIDTH)
        for i in range(chunk * CHUNK, min((chunk + 1) * CHUNK, grid.n), WIDTH):
            real = lane_numbers(WIDTH) < grid.n - i
            ux, uy = where(real, load(flock.ux, i, WIDTH), 0.0), where(real, load(flock.uy, i, WIDTH), 0.0)
            sum_x += truncate((ux * ux - uy * uy) * UNIT)
            sum_y += truncate(ux * uy * (2 * UNIT))
        total[2] += signed_total(sum_x)
        total[3] += signed_total(sum_y)


@kernel
def survey(grid: Cells, search: Search | None, flock: Flock, index: CellIndex, total: Any) -> None:
    """Prepare a starting state for its first step, and add its headings to `total`."""
    for chunk in range(len(index.spans)):
        _survey(grid, search, flock, index, chunk, total)


@kernel
def count_cells(grid: Cells, index: CellIndex, low: int, high: int) -> int:
    return count_band(grid, index, low, high)


@kernel
def sort_cells(
    grid: Cells,
    search: Search | None,
    law: Law,
    index: CellIndex,
    flock: Flock,
    ordered: Flock,
    low: int,
    high: int,
    offset: int,
) -> None:
    sort_band(grid, index, flock, ordered, low, high, offset, law.speeds_vary)
    if search is not None:
        order_crowds(search, index.starts, ordered, low, high, offset)


@kernel
def enclose_flock(search: Search, flock: Flock) -> None:
    enclose(search, flock.x, flock.y, flock.identity)


@kernel
def update_chunks(
    grid: Cells,
    search: Search | None,
    law: Law,
    index: CellIndex,
    old: Flock,
    new: Flock,
    scratch: Scratch,
    chunks: tuple[int, int],
    step: int,
    total: Any,
) -> None:
    """Write the state after `step` of a range of chunks to `new`, and add the new headings to `total`."""
    radians_per_tick = (2 * math.pi if law.vectorial else law.eta) / TICKS
    for chunk in range(chunks[0], chunks[1]):
        begin, end = chunk * CHUNK, min((chunk + 1) * CHUNK, grid.n)
        if search is None:
            for i in range(begin, end if step % law.sort_every == 0 else begin, WIDTH):
                last, runs = min(i + WIDTH, end) - 1, index.runs[i // WIDTH]
                index.run_counts[i // WIDTH] = candidate_runs(grid, index.starts, old.x, old.y, i, last, runs)
            sum_within_radius(grid, law, index, old, begin, end, scratch.sums)
        else:
            sum_nearest(search, law, old, begin, end, scratch.found, scratch.sums)
        # The noise is a long chain of dependent operations: four vectors at once hide its latency.
        for i in range(begin, end, 64):
            draw, _ = threefry(law.seed, load(old.identity, i, 64), step)
            cos, sin = cos_sin(to_float(draw) * radians_per_tick)
            store(scratch.cos, i - begin, cos)
            store(scratch.sin, i - begin, sin)
        for i in range(begin, end, WIDTH):
            _turn_and_move(law, old, new, i, scratch, i - begin)
        _survey(grid, search, new, index, chunk, total)


@kernel
def advance(
    grid: Cells,
    search: Search | None,
    law: Law,
    index: CellIndex,
    flock: Flock,
    spare: Flock,
    scratch: Scratch,
    first: int,
    totals: Any,
) -> bool:
    """Take a step for each row of `totals`, on one thread. Returns whether the state ends up in `spare`."""
    cells, zero = grid.rows * grid.columns, np.int64(0)  # a literal 0 would compile the kernels again
    chunks, swapped = (zero, len(index.spans)), False
    for row in range(len(totals)):
        if (first + row) % law.sort_every == 0:
            count_cells(grid, index, zero, cells)
            sort_cells(grid, search, law, index, flock, spare, zero, cells, zero)
            flock, spare, swapped = spare, flock, not swapped
            if search is not None:
                enclose_flock(search, flock)
        update_chunks(grid, search, law, index, flock, spare, scratch, chunks, first + row, totals[row])
        flock, spare, swapped = spare, flock, not swapped
    return swapped
