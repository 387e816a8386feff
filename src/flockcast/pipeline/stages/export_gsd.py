"""export_gsd: one run → a GSD trajectory for OVITO, freud or AMEP."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import gsd.hoomd
import numpy as np
from numpy.typing import NDArray

from flockcast.dynamics.flock import read_out
from flockcast.dynamics.run import Run
from flockcast.dynamics.spelling import key_columns, spell_condition
from flockcast.geometry.box import Floats
from flockcast.pipeline.keys import Block
from flockcast.pipeline.simulating.beginning import first_engine
from flockcast.pipeline.stored.runs import load_runs, read_block
from flockcast.readers.gsd_state import CONDITION_LOG_NAME, store_state
from flockcast.storage.files import FORMAT_VERSION, atomic


def export_gsd(runs: str, output: str) -> None:
    """GSD centres the box on the origin."""
    (run,) = load_runs(runs)
    condition, va = run.condition, run.va
    record = key_columns(condition) | asdict(condition.model) | {"seed": run.seed, "format_version": FORMAT_VERSION}
    log = {f"flockcast/{name}": _encode_value(value) for name, value in record.items()}
    log[CONDITION_LOG_NAME] = _encode_value(spell_condition(condition))
    images = _count_crossings(run, runs)
    with atomic(output) as partial, gsd.hoomd.open(partial, "w") as trajectory:
        # The run's own angles, so that the log is exact.
        for state, angles, image in zip(run.tracks, run.headings, images, strict=True):
            frame = gsd.hoomd.Frame()
            frame.configuration.step, frame.configuration.dimensions = int(state.time), 2
            frame.configuration.box = np.array([*condition.sides, 0, 0, 0, 0], np.float32)
            frame.particles.diameter = np.full(condition.n, 0.2 * condition.model.radius, np.float32)
            frame.particles.image = np.pad(image, ((0, 0), (0, 1)))
            frame.log = log | {"flockcast/va": va[[int(state.time)]]}
            store_state(frame, state.positions - np.divide(condition.sides, 2), angles, state.speeds)
            trajectory.append(frame)


def _encode_value(value: Any) -> NDArray[Any]:
    """Text is stored as UTF-8 bytes, which every version of the format can hold."""
    return np.frombuffer(value.encode(), np.uint8) if isinstance(value, str) else np.array([value])


def _count_crossings(run: Run, path: str) -> Iterator[NDArray[np.int32]]:
    """Yield (n, 2) image flags for each saved state, counted from the first.

    Where a particle may go half the box between two saved states, the run is replayed at shorter intervals.
    """
    condition = run.condition
    max_interval = max(1, condition.max_unwrap_interval)
    states: Iterator[tuple[Floats, bool]] = ((positions, True) for positions in run.positions)
    if np.diff(run.times).max(initial=0) > max_interval:
        states = _replay_positions(read_block(path), run.seed, max_interval)
    image = np.zeros((condition.n, 2), np.int32)
    yield image
    for (earlier, _), (later, is_saved) in pairwise(states):
        image = image - np.rint((later - earlier) / condition.sides).astype(np.int32)
        if is_saved:
            yield image


def _replay_positions(block: Block, seed: int, interval: int) -> Iterator[tuple[Floats, bool]]:
    """Yield the positions every `interval` steps and at the saved times, and whether the time is a saved one."""
    condition, saved_times = block.condition, set(block.times)
    engine, n = first_engine(block, seed, Path(), threads=1), condition.n
    for time in sorted(saved_times.union(range(block.times[0], block.times[-1], interval))):
        engine.advance(time - engine.time)
        positions = np.empty((n, 2))
        read_out(engine.flock, condition.sides, condition.model.speed, positions, np.empty(n), np.empty(n))
        yield positions, time in saved_times
