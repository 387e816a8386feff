"""Whether the simulator still gives a stored block's numbers. The bits are exact, so a few steps tell."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from flockcast.dynamics.run import Run
from flockcast.dynamics.simulation import record
from flockcast.errors import FlockcastError
from flockcast.measures.catalogue import Configured, digest_user_measures
from flockcast.pipeline.keys import RANDOM, Block, Seeds, StartKey
from flockcast.pipeline.layout import block_of, start_file
from flockcast.pipeline.records import Record
from flockcast.pipeline.simulating.beginning import first_engine
from flockcast.pipeline.simulating.sampling import Sampler
from flockcast.pipeline.stored.runs import POLARIZATION, StoredRuns, open_runs, samples_of
from flockcast.tracks.tracks import Tracks

_WORK = 10**7  # particle-steps
_FEWEST_STEPS, _MOST_STEPS = 9, 100  # the particles are sorted anew within 8


def replay(
    path: str, provenance: Record | None, sampled: Sequence[Configured] = (), study: Path = Path()
) -> str | None:
    """The block's probe if that is as recorded and its samples and first and last run are as stored, else None."""
    block = block_of(path)
    samplers, found = [Sampler(each, block.condition) for each in sampled], probe(block)
    with open_runs(path) as stored:
        if stored.block != block:
            raise FlockcastError(f"{path} holds the runs of {stored.block}: move it to that folder, or delete it")
        if provenance and provenance.probe not in (None, found):
            return None
        source = start_file(block)
        seeds = {block.seeds.first, block.seeds.last} if source is None or (study / source).exists() else set()
        for sampler, measure in zip(samplers, sampled, strict=True):
            samples = stored.file[samples_of(sampler.name)]
            first_rows = ((read_first_frame(block, seed, study), samples[stored.row(seed), 0]) for seed in seeds)
            recorded = provenance and provenance.user_code
            is_same_user_code = digest_user_measures([measure]) in recorded.split() if recorded else None
            if not sampler.matches(samples, first_rows, is_same_user_code):
                return None
        return found if all(_begins_alike(stored, seed, study) for seed in seeds) else None


def read_first_frame(block: Block, seed: int, study: Path) -> Tracks:
    return record(first_engine(block, seed, study, threads=1), block.condition, seed, 0, [0]).tracks


def probe(block: Block) -> str:
    """The digest of a tiny run under the block's law. It shows edits that a run's first steps do not.

    Stored records hold it, so defining it otherwise would have every user's runs simulated again.
    """
    condition, model = block.condition, block.condition.model
    longest = 5 * model.radius, (5 if condition.square else 4) * model.radius  # a rectangle stays one
    sides = [max(model.speed / 1000, min(pair)) for pair in zip(condition.sides, longest, strict=True)]
    small = replace(condition, n=100, box=sides)
    start = StartKey("ordered") if block.start.kind == "ordered" else RANDOM
    run = _simulated(Block(small, Seeds(0, 0), 1000, (0, 1000), block.rerun, start), 0, 1000, Path())
    arrays = (run.polarization, run.positions, run.headings, run.speeds)
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def _begins_alike(stored: StoredRuns, seed: int, study: Path) -> bool:
    block = stored.block
    steps = min(block.steps, _MOST_STEPS, max(_FEWEST_STEPS, _WORK // block.condition.n))
    run = _simulated(block, seed, steps, study)
    then = [stored.file[POLARIZATION][stored.row(seed), : steps + 1], *stored.states(seed, slice(len(run.times)))]
    return all(map(np.array_equal, then, (run.polarization, run.positions, run.headings, run.speeds)))


def _simulated(block: Block, seed: int, steps: int, study: Path) -> Run:
    times = [time for time in block.times if time <= steps]
    return record(first_engine(block, seed, study, threads=1), block.condition, seed, steps, times)
