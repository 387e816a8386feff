"""Taking one run of a block to its end on disk, from wherever it has come to."""

import heapq
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from flockcast.dynamics.course import Particles
from flockcast.dynamics.run import Checkpoint
from flockcast.geometry.box import Floats
from flockcast.pipeline.keys import Block
from flockcast.pipeline.simulating.donors import Donor
from flockcast.pipeline.simulating.sampling import Sampler, frame_of
from flockcast.pipeline.stored.arrays import rows_in_a_slab
from flockcast.pipeline.stored.runs import NEMATIC_ORDER, POLARIZATION, STATES, checkpoint_arrays, open_runs, samples_of
from flockcast.pipeline.stored.unfinished import Unfinished

_SOONEST, _LATEST = 2, 120  # seconds between checkpoints
_WRITING_A_PARTICLE = 1.2e-7  # seconds, at 200 MB/s


class OutOfTime(Exception):
    """The run has been checkpointed, and another job is to go on with it."""


@dataclass
class Recording:
    """A `Recorder`. Checkpoints come soon at first, and then ever more seldom."""

    block: Block
    seed: int
    file: Unfinished
    samplers: list[Sampler]
    threads: int
    deadline: float

    def __post_init__(self) -> None:
        self._run = self.seed - self.block.seeds.first
        self._began = self._kept = time.monotonic()

    def stops(self) -> Iterator[int]:
        return (step for step, _ in groupby(heapq.merge(self.block.times, self.block.sample_times)))

    def headings(self, first: int, polarization: Floats, nematic_order: Floats | None) -> None:
        self.file.write(POLARIZATION, self._run, first, polarization)
        if nematic_order is not None:
            self.file.write(NEMATIC_ORDER, self._run, first, nematic_order)

    def state(self, time: int, read: Callable[[Particles], None]) -> None:
        block, n = self.block, self.block.condition.n
        read(particles := (np.empty((n, 2)), np.empty(n), np.empty(n)))
        frame = bisect_left(block.times, time)
        if block.times[frame : frame + 1] == (time,):
            for name, values in zip(STATES, particles, strict=True):
                self.file.write(name, self._run, frame, values)
        if time in block.sample_times:
            tracks = frame_of(block.condition, time, *particles)
            for each in self.samplers:
                self.file.write(
                    samples_of(each.name), self._run, time // block.every, each.sample(tracks, self.threads)
                )

    def pause(self, checkpoint: Callable[[], Checkpoint]) -> None:
        now = time.monotonic()
        writing = _WRITING_A_PARTICLE * self.block.condition.n
        wait = max(_SOONEST, min((self._kept - self._began) / 2, _LATEST), 100 * writing)
        if now > min(self._kept + wait, self.deadline):
            self.file.keep(self._run, checkpoint())
            self._kept = time.monotonic()
        if now > self.deadline:
            raise OutOfTime

    def finish(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint:
            for name, values in checkpoint_arrays(checkpoint).items():
                self.file.write(name, self._run, 0, values)
        self.file.finish(self._run)

    def take_over(self, donor: Donor) -> Checkpoint | None:
        """Copy what the donor has of this run. Returns its checkpoint, unless that lies past this run's end."""
        block = self.block
        with open_runs(donor.path) as runs:
            row, nematic_order = runs.row(self.seed), runs.read_nematic_order(self.seed)
            self._copy_rows(POLARIZATION, donor.steps + 1, lambda rows: runs.file[POLARIZATION][row, rows])
            if nematic_order is not None:
                self._copy_rows(NEMATIC_ORDER, donor.steps + 1, nematic_order.__getitem__)
            for name in block.sampled:
                read_samples = partial(runs.read_samples, name, self.seed)
                self._copy_rows(samples_of(name), donor.steps // block.every + 1, read_samples)
            for frame, step in enumerate(block.times[: bisect_right(block.times, donor.steps)]):
                state = runs.states(self.seed, bisect_left(runs.block.times, step))
                for name, values in zip(STATES, state, strict=True):
                    self.file.write(name, self._run, frame, values)
            (checkpoint,) = runs.checkpoints(slice(row, row + 1))
        return checkpoint if checkpoint and checkpoint.time <= block.steps else None

    def _copy_rows(self, name: str, row_count: int, read_rows: Callable[[slice], Floats]) -> None:
        chunk_size = rows_in_a_slab(self.file.arrays[name])
        for first in range(0, row_count, chunk_size):
            self.file.write(name, self._run, first, read_rows(slice(first, min(first + chunk_size, row_count))))
