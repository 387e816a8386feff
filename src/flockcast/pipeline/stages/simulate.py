"""simulate: a key → run.h5, by way of checkpoints, and with all that is on disk already."""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from flockcast.dynamics.course import follow
from flockcast.dynamics.starts import resume
from flockcast.machine import map_threads, progress_bar
from flockcast.measures.catalogue import Configured
from flockcast.pipeline.keys import Block
from flockcast.pipeline.layout import runs_file
from flockcast.pipeline.records import read_record
from flockcast.pipeline.simulating.beginning import first_engine
from flockcast.pipeline.simulating.donors import find_donors
from flockcast.pipeline.simulating.recording import OutOfTime, Recording
from flockcast.pipeline.simulating.replay import probe, read_first_frame, replay
from flockcast.pipeline.simulating.sampling import Sampler
from flockcast.pipeline.stored.arrays import write_arrays
from flockcast.pipeline.stored.runs import run_shapes, samples_of
from flockcast.pipeline.stored.unfinished import Unfinished, discard_unfinished
from flockcast.storage.files import PathLike, atomic


def simulate(block: Block, threads: int, sampled: Sequence[Configured] = (), study: Path = Path()) -> str:
    """Returns the block's `probe`, for its record."""
    job = _Job(block, sampled, study)
    with job.file:
        job.advance(threads, math.inf)
        attributes = {samples_of(each.name): each.attributes for each in job.samplers}
        write_arrays(job.output, "runs", block, {name: job.file.arrays[name] for name in job.shapes}, attributes)
        discard_unfinished(job.output.parent)
    return job.probe


def simulate_leg(
    block: Block, threads: int, sampled: Sequence[Configured], seconds: float, mark: PathLike, study: Path = Path()
) -> None:
    """As much of the block as there is time for."""
    deadline, job = time.monotonic() + seconds, _Job(block, sampled, study)
    with job.file:
        job.advance(threads, deadline)
    with atomic(mark) as partial:
        partial.touch()


class _Job:
    def __init__(self, block: Block, sampled: Sequence[Configured], study: Path) -> None:
        self.block, self.sampled, self.study, self.output = block, sampled, study, study / runs_file(block)
        self.samplers, self.probe = [Sampler(each, block.condition) for each in sampled], probe(block)
        self.shapes = run_shapes(block, {each.name: len(each.example) for each in self.samplers})
        signature = [self.probe, *(each.signature for each in self.samplers)]
        v1_signature = [self.probe, *(each.v1_signature for each in self.samplers)]
        self.file = Unfinished(self.output.parent, block, self.shapes, signature, v1_signature)

    def advance(self, threads: int, deadline: float) -> None:
        block, file = self.block, self.file
        if not self._reproduces_first_samples():
            file.clear()
        seeds = [seed for seed, finished in zip(block.seeds, file.verify_finished_runs(), strict=True) if not finished]
        donors = find_donors(block, self.study, self._is_sound) if seeds else {}
        side_by_side = max(1, min(threads, len(seeds)))
        share, spared = threads // side_by_side, [block.steps * (len(block.seeds) - len(seeds))]

        def one_run(seed: int) -> None:
            if time.monotonic() > deadline:
                return
            recording = Recording(block, seed, file, self.samplers, share, deadline)
            checkpoint, donor = file.checkpoint(seed - block.seeds.first), donors.get(seed)
            reached = checkpoint.time if checkpoint else 0
            if donor and donor.steps > reached:
                checkpoint, reached = recording.take_over(donor), donor.steps
            spared.append(reached)
            bar.update(reached)
            if donor and donor.steps == block.steps:
                return recording.finish(checkpoint)
            engine = (
                resume(block.condition, checkpoint, share)
                if checkpoint
                else first_engine(block, seed, self.study, share)
            )
            with suppress(OutOfTime):
                recording.finish(follow(engine, block.condition, block.steps, recording.stops(), recording, bar.update))

        with progress_bar("simulate", block.steps * len(seeds), "step") as bar:
            map_threads(one_run, seeds, side_by_side)
        if file.damaged_runs:
            count = len(file.damaged_runs)
            print(f"flockcast: {count:,} runs failed their checksum in {file.path}, and were redone", file=sys.stderr)
        if sum(spared):
            print(
                f"flockcast: {sum(spared):,} of {block.steps * len(block.seeds):,} steps were on disk", file=sys.stderr
            )

    def _is_sound(self, path: Path) -> bool:
        return replay(str(path), read_record(path), self.sampled, self.study) is not None

    def _reproduces_first_samples(self) -> bool:
        """Whether the measures still give what an earlier job sampled. A user's may depend on more than its code."""
        started = self.file.find_started_runs()
        if not (started and self.samplers):
            return True
        run = started[0]
        frame = read_first_frame(self.block, self.block.seeds.first + run, self.study)
        return all(
            each.reproduces(frame, self.file.arrays[samples_of(each.name)][run : run + 1, :1].ravel())
            for each in self.samplers
        )
