"""run.h5: the mean heading at every step, the particles at the saved times, samples, and a checkpoint to go on from."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from flockcast.dynamics.run import WORDS, Checkpoint, Run
from flockcast.geometry.box import Floats
from flockcast.pipeline.keys import Block
from flockcast.pipeline.stored.arrays import open_arrays, rows_of
from flockcast.pipeline.stored.migration import flatten_noise_peaks, is_noise_aligned
from flockcast.storage.files import PathLike
from flockcast.tracks.tracks import Tracks, magnitude

POLARIZATION, STATES = "polarization", ("positions", "headings", "speeds")
NEMATIC_ORDER = "order/nematic"  # of rods. In a group, which the digests in archives leave out.
# The first is 1 where a run has a checkpoint; then come its time, its noise seed and whether speeds vary.
CHECKPOINT_HEAD, CHECKPOINT_WORDS = "checkpoint/head", "checkpoint/words"
_MIN_SAMPLES = 32  # in a run's second half, so that each eighth of it averages several


def samples_of(measure: str) -> str:
    return f"samples/{measure}"


def run_shapes(block: Block, sample_widths: dict[str, int]) -> dict[str, tuple[tuple[int, ...], str]]:
    """For each dataset, its shape for one run, and its type."""
    n, frames, samples = block.condition.n, len(block.times), len(block.sample_times)
    floats: dict[str, tuple[int, ...]] = {POLARIZATION: (block.steps + 1, 2)}
    floats |= zip(STATES, [(frames, n, 2), (frames, n), (frames, n)], strict=True)
    floats |= {samples_of(name): (samples, width) for name, width in sample_widths.items()}
    checkpoint = {CHECKPOINT_HEAD: ((4,), "<u8"), CHECKPOINT_WORDS: ((WORDS, n), "<u4")}
    nematic = {NEMATIC_ORDER: ((block.steps + 1,), "<f8")} if block.condition.model.is_nematic else {}
    return {name: (shape, "<f8") for name, shape in floats.items()} | checkpoint | nematic


def count_rows_before(block: Block, name: str, step: int) -> int:
    """Return how many rows of a run's dataset are for earlier steps than `step`, which is at most `block.steps`."""
    if name in (POLARIZATION, NEMATIC_ORDER):
        return step
    if name in STATES:
        return bisect_left(block.times, step)
    return 0 if name in (CHECKPOINT_HEAD, CHECKPOINT_WORDS) else bisect_left(block.sample_times, step)


def checkpoint_arrays(checkpoint: Checkpoint) -> dict[str, Any]:
    head = np.array([1, checkpoint.time, checkpoint.noise_seed, checkpoint.speeds_vary], "<u8")
    return {CHECKPOINT_HEAD: head, CHECKPOINT_WORDS: checkpoint.words}


def checkpoint_of(head: NDArray[np.uint64], words: NDArray[np.uint32]) -> Checkpoint | None:
    present, time, noise_seed, speeds_vary = head.tolist()
    return Checkpoint(time, noise_seed, bool(speeds_vary), words) if present else None


@dataclass(frozen=True)
class _StoredOrder:
    """A `Series` of v_a."""

    polarization: Any
    run: int

    def __len__(self) -> int:
        return int(self.polarization.shape[1])

    def __getitem__(self, steps: slice) -> Floats:
        return magnitude(self.polarization[self.run, steps])


@dataclass(frozen=True)
class _StoredSeries:
    """A `Series` of one run, from a dataset with a row every `interval` steps. It is NaN without a dataset."""

    dataset: Any
    run: int
    length: int
    interval: int = 1

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, steps: slice) -> Floats:
        rows = np.arange(*steps.indices(self.length)) // self.interval
        if self.dataset is None or not len(rows):
            return np.full(len(rows), np.nan)
        return self.dataset[self.run, rows[0] : rows[-1] + 1].ravel()[rows - rows[0]]


@dataclass(frozen=True)
class StoredRuns:
    """An open run.h5, of which no more is read than is asked for."""

    block: Block
    file: h5py.File

    def row(self, seed: int) -> int:
        return seed - self.block.seeds.first

    def va(self, seed: int) -> _StoredOrder:
        return _StoredOrder(self.file[POLARIZATION], self.row(seed))

    def read_nematic_order(self, seed: int) -> _StoredSeries | None:
        """Return S at every step, for rods. Release 0.2.0 stored none, so enough samples of `nematic` stand in."""
        block, row = self.block, self.row(seed)
        if not block.condition.model.is_nematic:
            return None
        if NEMATIC_ORDER not in self.file and "nematic" in block.sampled and len(block.steady_samples) >= _MIN_SAMPLES:
            return _StoredSeries(self.file[samples_of("nematic")], row, block.steps + 1, block.every)
        return _StoredSeries(self.file.get(NEMATIC_ORDER), row, block.steps + 1)

    def read_samples(self, measure: str, seed: int, rows: slice) -> Floats:
        """Return (rows, width) samples of a run, as this release defines them."""
        dataset = self.file[samples_of(measure)]
        samples = dataset[self.row(seed), rows]
        return flatten_noise_peaks(samples) if is_noise_aligned(measure, dataset.attrs) else samples

    def states(self, seed: int, frames: int | slice) -> tuple[Floats, Floats, Floats]:
        positions, headings, speeds = (self.file[name][self.row(seed), frames] for name in STATES)
        return positions, headings, speeds

    def tracks(self, seed: int, frames: slice = slice(None)) -> Tracks:
        times = np.array(self.block.times[frames], np.int64)
        tracks = Run(self.block.condition, seed, np.empty((0, 2)), times, *self.states(seed, frames)).tracks
        return replace(tracks, law=tracks.law and tracks.law._replace(va=self.va(seed)))

    @property
    def can_go_on(self) -> list[bool]:
        """For each run, whether it has a checkpoint."""
        stored = CHECKPOINT_HEAD in self.file
        return (self.file[CHECKPOINT_HEAD][:, 0] == 1).tolist() if stored else [False] * len(self.block.seeds)

    def checkpoints(self, rows: slice) -> list[Checkpoint | None]:
        if CHECKPOINT_HEAD not in self.file:
            return [None for _ in self.block.seeds.range[rows]]
        return list(map(checkpoint_of, self.file[CHECKPOINT_HEAD][rows], self.file[CHECKPOINT_WORDS][rows]))


@contextmanager
def open_runs(path: PathLike) -> Iterator[StoredRuns]:
    with open_arrays(path, "runs") as (block, file):
        yield StoredRuns(block, file)


def load_runs(path: PathLike, seeds: Iterable[int] | None = None) -> list[Run]:
    """The runs in a run.h5 that the workflow wrote: those of `seeds`, or all in the order of their seeds."""
    with open_runs(path) as stored:
        block, file = stored.block, stored.file
        (rows, places), times = rows_of(block, seeds), file["times"][:]
        datasets = (file[name][rows] for name in (POLARIZATION, *STATES))
        each = zip(block.seeds.range[rows], *datasets, stored.checkpoints(rows), strict=True)
        runs = [Run(block.condition, seed, mean, times, *rest) for seed, mean, *rest in each]
        if block.condition.model.is_nematic:
            runs = [replace(run, nematic_order=stored.read_nematic_order(run.seed)[:]) for run in runs]  # type: ignore[index]
    return [runs[place] for place in places]


def read_block(path: PathLike) -> Block:
    with open_runs(path) as stored:
        return stored.block
