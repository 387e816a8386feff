"""compute_va: run.h5 → v_a at every step, and each run's steady state and convergence time."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from flockcast.errors import FlockcastError
from flockcast.measures.statistics.steady import compute_convergence, compute_steady_state
from flockcast.measures.statistics.stretch import SLAB, Stretch
from flockcast.pipeline.stored.runs import POLARIZATION, StoredRuns, open_runs
from flockcast.pipeline.stored.tables import of_block
from flockcast.storage.files import PathLike
from flockcast.storage.tables import write_parts, write_table
from flockcast.tracks.tracks import magnitude

_MIN_NOISE = 1e-3  # without noise, opposite headings can cancel for good


def compute_va(runs: PathLike, series: PathLike, summary: PathLike) -> None:
    with open_runs(runs) as stored:
        block, rows = stored.block, list[dict[str, Any]]()

        def parts() -> Iterator[pd.DataFrame]:
            for seeds, first, va in _slabs(stored):
                if block.condition.eta > _MIN_NOISE and ((va[:, 1:] == 0) & (va[:, :-1] == 0)).any():
                    raise FlockcastError(
                        f"{runs} has v_a = 0 at successive steps, which release 0.2.0 wrote when it resumed from a "
                        "truncated checkpoint: delete it and run again"
                    )
                times = first + np.arange(va.shape[1])
                places = {"seed": np.repeat(seeds, len(times)), "t": np.tile(times, len(seeds))}
                yield of_block(block, places | {"va": va.ravel()})
                if first == 0:
                    for seed, curve in zip(seeds, va, strict=True):
                        whole = curve if len(curve) > block.steps else stored.va(seed)
                        rows.append(_summary(stored, seed, Stretch(whole)))

        write_parts(series, parts())
    if any(np.isnan(row["order_parameter"]) for row in rows):
        print(
            "flockcast: some runs of rods were stored by release 0.2.0, without their nematic order, so they have no "
            "χ, U or verdict on their steady state. To simulate them again, delete their blocks in results/runs/.",
            file=sys.stderr,
        )
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    times_to = {name: pd.array(columns[name], "Int64") for name in ("convergence_time", "convergence_time_99")}
    write_table(summary, of_block(block, {name: np.array(values) for name, values in columns.items()} | times_to))


def _slabs(stored: StoredRuns) -> Iterator[tuple[range, int, np.ndarray]]:
    """Seeds, a first step and (seeds, steps) of v_a: several short runs, or a part of a long one."""
    seeds, length = stored.block.seeds.range, stored.block.steps + 1
    together = max(1, SLAB // length)
    for row in range(0, len(seeds), together):
        for first in range(0, length, SLAB):
            polarization = stored.file[POLARIZATION][row : row + together, first : first + SLAB]
            yield seeds[row : row + together], first, magnitude(polarization)


def _summary(stored: StoredRuns, seed: int, va: Stretch) -> dict[str, Any]:
    condition, nematic_order = stored.block.condition, stored.read_nematic_order(seed)
    order = va if nematic_order is None else Stretch(nematic_order)
    steady = compute_steady_state(va, order, condition.n, condition)
    reached = compute_convergence(order, steady)
    times_to = {"convergence_time": reached.time, "convergence_time_99": reached.time_99}
    return {"seed": seed, "steps": stored.block.steps} | vars(steady) | times_to
