"""The file that a block's runs stream to, and that holds their checkpoints, until run.h5 is whole.

It is arrays of (runs, rows, ...) end to end, after a line of JSON, and is sparse where nothing is written yet.
A run's bits are fixed, so whatever is written twice, or by two jobs, is the same.
Each checkpoint and each finished run has a CRC-32 of all that the run had written by then.
"""

import hashlib
import json
import math
import os
import shutil
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flockcast.dynamics.run import WORDS, Checkpoint
from flockcast.errors import FlockcastError
from flockcast.pipeline.keys import Block
from flockcast.pipeline.stored.arrays import rows_in_a_slab
from flockcast.pipeline.stored.runs import (
    CHECKPOINT_WORDS,
    NEMATIC_ORDER,
    POLARIZATION,
    checkpoint_arrays,
    checkpoint_of,
    count_rows_before,
)
from flockcast.storage.files import stamp, writing

Shapes = Mapping[str, tuple[tuple[int, ...], str]]  # for each array, its shape for one run, and its type
_PREFIX = ".unfinished-"
_HEADER = 256  # bytes
_SLOTS = 2  # a kill may tear the checkpoint that is being written, and leaves the other
_STEP_MASK = 2**32 - 1  # in `reached`. The upper half is a finished run's checksum.


def steps_done(folder: Path, block: Block) -> NDArray[np.int64]:
    """(runs,), as far as each had come at its last checkpoint."""
    runs, done = len(block.seeds), np.zeros(len(block.seeds), np.int64)
    for path in sorted(folder.glob(f"{_PREFIX}*"), key=os.path.getmtime)[-1:]:
        reached = np.fromfile(path, "<i8", runs, offset=_HEADER)
        done[: len(reached)] = reached & _STEP_MASK
    return done.clip(0, block.steps)


def discard_unfinished(folder: Path) -> None:
    for path in folder.glob(f"{_PREFIX}*"):
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class _Array:
    """Sliced by runs and rows, as `write_arrays` does."""

    file: "Unfinished"
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int

    def place(self, run: int, row: int) -> int:
        return self.offset + (run * self.shape[1] + row) * math.prod(self.shape[2:]) * self.dtype.itemsize

    def __getitem__(self, index: tuple[slice, slice]) -> NDArray:
        """Whole runs, or rows of one run."""
        runs, rows = range(self.shape[0])[index[0]], range(self.shape[1])[index[1]]
        values = np.empty((len(runs), len(rows), *self.shape[2:]), self.dtype)
        self.file.read_into(values, self.place(runs.start, rows.start))
        return values


@dataclass(frozen=True)
class _Checksums:
    """The CRC-32 of each of a run's arrays, over the rows before `step`."""

    step: int
    values: tuple[int, ...]

    def combine(self) -> int:
        return zlib.crc32(np.array(self.values, "<u4").data)


class Unfinished:
    """Work that was done under another `signature`, such as another simulator's, is not resumed.

    `v1_signature` identifies the same work in a file of release 0.2.0, which has no checksums and is migrated.
    """

    def __init__(self, folder: Path, block: Block, shapes: Shapes, signature: Any, v1_signature: Any) -> None:
        self._block, self._shapes, self._n, self._steps = block, shapes, block.condition.n, block.steps
        runs, own = len(block.seeds), {"reached": ((1,), "<i8"), "slots": ((_SLOTS, 8 + WORDS * self._n), "<u4")}
        self.arrays, self._size = {}, _HEADER
        for name, (shape, dtype) in (own | dict(shapes)).items():
            self.arrays[name] = _Array(self, (runs, *shape), np.dtype(dtype), self._size)
            self._size = self.arrays[name].place(runs, 0)

        def name_file(*identity: Any) -> Path:
            digest = hashlib.sha256(json.dumps([stamp("unfinished"), str(block), own, *identity]).encode())
            return folder / f"{_PREFIX}{digest.hexdigest()[:16]}"

        self.path = name_file(shapes, signature, "crc32")
        v1_path = name_file({name: shape for name, shape in shapes.items() if name != NEMATIC_ORDER}, v1_signature)
        v1_size = self.arrays[NEMATIC_ORDER].offset if NEMATIC_ORDER in shapes else self._size
        self._lock, self._due = threading.RLock(), time.monotonic() + 1
        self._finished: dict[int, int] = {}  # the checksums of the runs that are yet to be committed
        self._next_slot: dict[int, int] = {}
        self._checksums: dict[int, _Checksums] = {}  # as of each run's last checkpoint
        self.damaged_runs: set[int] = set()
        with writing(self.path):
            folder.mkdir(parents=True, exist_ok=True)
            if is_migrating := v1_path.exists() and v1_path.stat().st_size == v1_size:
                shutil.copyfile(v1_path, self.path)
            self.path.touch()
            self._file = self.path.open("rb+")
            self._file.write(json.dumps(stamp("unfinished")).encode() + b"\n")
            self._file.truncate(self._size)
            if is_migrating:
                self._add_checksums()
                v1_path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError, ValueError), self._file:  # on a full disk, the first message stands
            if self._finished and self.path.exists():
                self._commit()

    def write(self, name: str, run: int, row: int, values: Any) -> None:
        array = self.arrays[name]
        with self._lock, writing(self.path):
            self._file.seek(array.place(run, row))
            self._file.write(np.ascontiguousarray(values, array.dtype).data)

    def read_into(self, values: NDArray, place: int) -> None:
        with self._lock, writing(self.path):  # a seek flushes the buffer
            self._file.seek(place)
            if self._file.readinto(values.data) != values.nbytes:
                raise FlockcastError(f"{self.path} was truncated while it was in use: run the command again")

    def verify_finished_runs(self) -> list[bool]:
        """Return for each run whether it is finished and matches its checksum."""
        is_finished = []
        for run, reached in enumerate(self.arrays["reached"][:, :].view("<u8")[:, 0].tolist()):
            is_marked = reached & _STEP_MASK == self._steps + 1
            is_finished.append(is_marked and reached >> 32 == self._compute_checksums(run, self._steps + 1).combine())
        return is_finished

    def find_started_runs(self) -> list[int]:
        return np.flatnonzero(self.arrays["reached"][:, :]).tolist()

    def clear(self) -> None:
        with writing(self.path):
            self._file.truncate(_HEADER)
            self._file.truncate(self._size)

    def finish(self, run: int) -> None:
        """Short runs are put on record together, so that waiting for the disk takes a hundredth of the time."""
        checksum = self._compute_checksums(run, self._steps + 1, self._checksums.pop(run, None)).combine()
        with self._lock:
            self._finished[run] = checksum
            if time.monotonic() > self._due:
                self._commit()

    def keep(self, run: int, checkpoint: Checkpoint) -> None:
        """All that was written of the run so far reaches the disk first."""
        self._commit()
        self._checksums[run] = self._compute_checksums(run, checkpoint.time, self._checksums.get(run))
        head, words = checkpoint_arrays(checkpoint).values()
        record = np.concatenate([head.view("<u4"), words.ravel()])
        # The upper half of the head's first number is free.
        record[1] = zlib.crc32(record[2:].data, self._checksums[run].combine())
        slot = self._next_slot.get(run, 0)
        self._next_slot[run] = (slot + 1) % _SLOTS
        self.write("slots", run, slot, record)
        self.write("reached", run, 0, checkpoint.time)
        self._commit()

    def checkpoint(self, run: int) -> Checkpoint | None:
        """Return the latest checkpoint that matches its checksum, which covers the run's earlier rows too."""
        if not self.arrays["reached"][run : run + 1, :].item():
            return None

        def compute_initial_crc(step: int) -> int:
            self._checksums[run] = self._compute_checksums(run, step)
            return self._checksums[run].combine()

        if checkpoint := self._find_checkpoint(run, compute_initial_crc):
            return checkpoint
        self._checksums.pop(run, None)
        self.damaged_runs.add(run)
        self.write("reached", run, 0, 0)
        return None

    def _find_checkpoint(self, run: int, compute_initial_crc: Callable[[int], int]) -> Checkpoint | None:
        slots = self.arrays["slots"][run : run + 1, :][0]
        for slot in np.argsort(slots[:, 2])[::-1].tolist():  # the latest step first
            words = slots[slot]
            found = checkpoint_of(words[:8].view("<u8"), words[8:].reshape(WORDS, self._n))
            is_in_run = found and found.time <= self._steps
            if found and is_in_run and words[1] == zlib.crc32(words[2:].data, compute_initial_crc(found.time)):
                self._next_slot[run] = (slot + 1) % _SLOTS
                return found
        return None

    def _compute_checksums(self, run: int, step: int, earlier: _Checksums | None = None) -> _Checksums:
        """Extend `earlier` over the rows before `step`. Past the last step, that is all rows."""
        earlier, values = earlier or _Checksums(0, (0,) * len(self._shapes)), []
        for name, crc in zip(self._shapes, earlier.values, strict=True):
            end = self.arrays[name].shape[1] if step > self._steps else count_rows_before(self._block, name, step)
            for rows in self._read_chunks(name, run, count_rows_before(self._block, name, earlier.step), end):
                crc = zlib.crc32(rows.data, crc)
            values.append(crc)
        return _Checksums(step, tuple(values))

    def _read_chunks(self, name: str, run: int, first: int, end: int) -> Iterator[NDArray]:
        array = self.arrays[name]
        row_count = rows_in_a_slab(array)
        return (array[run : run + 1, row : min(row + row_count, end)] for row in range(first, end, row_count))

    def _add_checksums(self) -> None:
        """Keep the runs of a version 1 file, except those with the zeros that it got by being truncated and resumed."""
        for run in self.find_started_runs():
            is_finished = self.arrays["reached"][run : run + 1, :].item() > self._steps
            checkpoint = None if is_finished else self._find_checkpoint(run, lambda step: 0)
            end = self._steps + 1 if is_finished else checkpoint.time if checkpoint else 0
            self.write("reached", run, 0, 0)
            has_zeros = not all(rows.any(axis=2).all() for rows in self._read_chunks(POLARIZATION, run, 0, end))
            identities = self.arrays[CHECKPOINT_WORDS][run : run + 1, -1:]  # a truncation reaches these first
            if has_zeros or (is_finished and identities.sum() != self._n * (self._n - 1) // 2):
                continue
            if NEMATIC_ORDER in self._shapes:
                for row in range(0, end, 2**16):
                    self.write(NEMATIC_ORDER, run, row, np.full(min(2**16, end - row), np.nan))
            if is_finished:
                self.finish(run)
            elif checkpoint:
                self.keep(run, checkpoint)
        self._commit()

    def _commit(self) -> None:
        with self._lock, writing(self.path):
            started = time.monotonic()
            self._file.flush()
            os.fsync(self._file.fileno())
            while self._finished:
                run, checksum = self._finished.popitem()
                self.write("reached", run, 0, np.array([self._steps + 1, checksum], "<u4").view("<i8"))
            self._file.flush()
            self._due = time.monotonic() + min(max(1, 100 * (time.monotonic() - started)), 120)
