"""compute_measure: run.h5 → any measure of the catalogue, or the user's own, for each run."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from flockcast.errors import FlockcastError
from flockcast.machine import map_threads
from flockcast.measures.catalogue import Configured
from flockcast.measures.declaration import Curve, Measure, Sums
from flockcast.measures.loop import by_frame, find_steady_start, is_by_frame, of_stretch, sums_of
from flockcast.own_code import blaming_own_code
from flockcast.pipeline.simulating.sampling import Sampler
from flockcast.pipeline.stored.arrays import rows_in_a_slab
from flockcast.pipeline.stored.runs import StoredRuns, open_runs, samples_of
from flockcast.pipeline.stored.tables import of_block
from flockcast.storage.files import PathLike
from flockcast.storage.tables import write_table
from flockcast.tracks.tracks import Tracks

_ROWS_A_PART = 2**20


def compute_measure(runs: PathLike, configured: Configured, output: PathLike, threads: int) -> None:
    """A row for each saved or sampled time of a run, for each point of its curve, or for the run as a whole."""
    measure = configured.load()
    with open_runs(runs) as stored:
        block = stored.block
        side_by_side = min(threads, len(block.seeds)) if measure.is_built_in else 1
        sampler = Sampler(configured, block.condition) if measure.name in block.sampled else None

        def rows(seed: int) -> pd.DataFrame:
            if sampler:
                table = _of_samples(stored, seed, measure, sampler)
            else:
                table = _of_states(stored, seed, measure, threads // side_by_side)
            table.insert(0, "seed", seed)
            return table

        tables = map_threads(rows, block.seeds, side_by_side)
    write_table(output, of_block(block, pd.concat(tables)))


def _of_states(stored: StoredRuns, seed: int, measure: Measure, threads: int) -> pd.DataFrame:
    if measure.takes == "stretch":
        tracks = stored.tracks(seed, slice(None if measure.needs else 0))
        return _table(measure, _taken(of_stretch, measure, tracks, threads))
    block = stored.block
    parts = _parts(stored, seed, 0 if is_by_frame(measure) else find_steady_start(block.times, block.steps))
    if is_by_frame(measure):
        columns = ({"t": part.times} | _taken(by_frame, measure, part, threads) for part in parts)
        return pd.concat(map(pd.DataFrame, columns))
    return _table(measure, Sums.total(_taken(sums_of, measure, part, threads) for part in parts).finish())


def _taken[Found](loop: Callable[..., Found], measure: Measure, tracks: Tracks, threads: int) -> Found:
    """An error in a measure must not pass for damage to the open run.h5, which the user would be told to delete."""
    try:
        return loop(measure, tracks, {}, threads)
    except (FlockcastError, MemoryError):
        raise
    except Exception:
        with blaming_own_code(f"the measure {measure.name}"):
            raise


def _of_samples(stored: StoredRuns, seed: int, measure: Measure, sampler: Sampler) -> pd.DataFrame:
    """Numbers for the whole run, or a curve over its second half."""
    samples, row, times = stored.file[samples_of(measure.name)], stored.row(seed), stored.block.sample_times
    if is_by_frame(measure):
        return pd.DataFrame({"t": np.array(times)} | dict(zip(sampler.columns, samples[row].T, strict=True)))
    slab = rows_in_a_slab(samples)
    firsts = range(times.index(stored.block.steady_samples[0]), len(times), slab)
    chunks = (stored.read_samples(measure.name, seed, slice(first, first + slab)) for first in firsts)
    total = np.sum([chunk.sum(axis=0) for chunk in chunks], axis=0)
    return _table(measure, sampler.added_up(total).finish())


def _parts(stored: StoredRuns, seed: int, first_frame: int) -> Iterator[Tracks]:
    frames, end = max(1, _ROWS_A_PART // stored.block.condition.n), len(stored.block.times)
    return (stored.tracks(seed, slice(first, first + frames)) for first in range(first_frame, end, frames))


def _table(measure: Measure, curve: Curve) -> pd.DataFrame:
    return curve.to_dataframe(measure.against.name) if measure.against else pd.DataFrame([curve.numbers])
