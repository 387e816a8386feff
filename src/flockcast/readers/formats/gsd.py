"""GSD trajectories, as HOOMD-blue and flockcast write them.

Only the chunks that are needed are read: `gsd.hoomd` fills in every field of a frame, which takes ten times as long.
"""

from pathlib import Path

import gsd.fl
import gsd.hoomd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flockcast.errors import FlockcastError
from flockcast.readers.formats.catalogue import Format
from flockcast.readers.formats.cells import Cells, columns_of, table_in_cells
from flockcast.readers.gsd_state import CONDITION_LOG_NAME, LOG_NAMES, finest_arrays
from flockcast.readers.table import LongTable

# Of the schema `hoomd`.
_OF_A_FRAME: dict[str, NDArray] = {
    "configuration/step": np.zeros(1, np.uint64),
    "configuration/box": np.array([1, 1, 1, 0, 0, 0], np.float32),
    "particles/N": np.zeros(1, np.uint32),
    "particles/types": np.array([[ord("A"), 0]], np.uint8),
}
_OF_A_PARTICLE = {
    "typeid": np.uint32(0),
    "position": np.zeros(3, np.float32),
    "orientation": np.array([1, 0, 0, 0], np.float32),
    "velocity": np.zeros(3, np.float32),
    "image": np.zeros(3, np.int32),
}


def read_gsd(path: Path) -> LongTable:
    """What a frame does not store, GSD takes from frame 0 or from its defaults, and those are no headings."""
    with gsd.hoomd.open(path) as trajectory:
        file, later = trajectory.file, range(1, len(trajectory))
        if not len(trajectory):
            raise FlockcastError("it holds no whole frame")

        def changes(name: str) -> bool:
            return any(file.chunk_exists(frame, f"particles/{name}") for frame in later)

        names = file.find_matching_chunk_names("")
        is_ours = "log/flockcast/va" in names  # which leaves out only what has not changed
        stored = [name for name in ("orientation", "velocity") if f"particles/{name}" in names]
        stale = [name for name in stored if len(later) and not changes(name) and not is_ours]
        cells = _cells(file)
        wanted = ["position", *stored] + ["image"] * changes("image")
        arrays = {name: _of_particles(file, name, cells.counts) for name in wanted}
        if set(LOG_NAMES) <= {name.removeprefix("log/") for name in names}:
            _refine(arrays, file)
        types = _types(file, cells.counts)
        key = file.read_chunk(0, f"log/{CONDITION_LOG_NAME}") if f"log/{CONDITION_LOG_NAME}" in names else None
    vectors = {name: np.concatenate(frames) for name, frames in arrays.items()}
    for name in stale:
        vectors[name][cells.counts[0] :] = np.nan
    ids = np.concatenate([np.arange(count) for count in cells.counts])
    particles = pd.DataFrame({"id": ids, "type": types} | _columns(vectors, cells), copy=False)
    long = table_in_cells(particles, cells, (True, True, cells.edges[0, 2, 2] > 0), Format.GSD)
    long.avoided, long.condition_key = tuple(stale), None if key is None else key.tobytes().decode()
    long.notes += [f"the {name} is stored in the first frame only" for name in stale]
    return long


def _chunks(file: gsd.fl.GSDFile, name: str, default: NDArray) -> list[NDArray]:
    """One for each frame."""
    first = file.read_chunk(0, name) if file.chunk_exists(0, name) else default
    return [file.read_chunk(frame, name) if file.chunk_exists(frame, name) else first for frame in range(file.nframes)]


def _of_frames(file: gsd.fl.GSDFile, name: str) -> list[NDArray]:
    return _chunks(file, name, _OF_A_FRAME[name])


def _of_particles(file: gsd.fl.GSDFile, name: str, counts: NDArray) -> list[NDArray]:
    """Frame 0 stands in only for a frame with as many particles."""

    def defaults(count: int) -> NDArray:
        return np.repeat([_OF_A_PARTICLE[name]], count, axis=0)

    chunks = _chunks(file, f"particles/{name}", defaults(counts[0]))
    for frame, count in enumerate(counts):
        if len(chunks[frame]) != count:
            if file.chunk_exists(frame, f"particles/{name}"):
                raise FlockcastError(f"frame {frame} has {count} particles, and a {name} for {len(chunks[frame])}")
            chunks[frame] = defaults(count)
    return chunks


def _cells(file: gsd.fl.GSDFile) -> Cells:
    steps, counts = (
        np.concatenate(_of_frames(file, name)).astype(np.int64) for name in ("configuration/step", "particles/N")
    )
    if len(np.unique(steps)) < len(steps):  # steps are optional
        steps = np.arange(len(steps))
    lx, ly, lz, xy, xz, yz = np.array(_of_frames(file, "configuration/box"), np.float64).T
    zero = np.zeros_like(lx)
    edges = np.array([[lx, zero, zero], [xy * ly, ly, zero], [xz * lz, yz * lz, lz]])
    return Cells(steps, counts, edges.transpose(2, 0, 1))


def _types(file: gsd.fl.GSDFile, counts: NDArray) -> pd.Index:
    lists = _of_frames(file, "particles/types")
    names = [name.tobytes().rstrip(b"\0").decode() for each in lists for name in each]
    lengths = np.array([len(each) for each in lists])
    numbers = np.concatenate(_of_particles(file, "typeid", counts))
    if (numbers >= lengths.repeat(counts)).any():
        raise FlockcastError("a particle's typeid is beyond the file's list of types")
    return pd.Index(names).take((lengths.cumsum() - lengths).repeat(counts) + numbers)


def _refine(arrays: dict[str, list[NDArray]], file: gsd.fl.GSDFile) -> None:
    """Take each frame from the exact copy in its log, if that still agrees with it."""
    logs = [_chunks(file, f"log/{name}", np.empty(0)) for name in LOG_NAMES]
    for frame, state in enumerate(zip(*logs, strict=True)):
        for name, values in finest_arrays({name: each[frame] for name, each in arrays.items()}, state).items():
            arrays[name][frame] = values


def _columns(vectors: dict[str, NDArray], cells: Cells) -> dict[str, NDArray]:
    columns = columns_of("{}", vectors["position"])
    if "orientation" in vectors:  # the body's x axis, turned by the quaternion
        w, i, j, k = vectors["orientation"].T.astype(np.float64)
        axis = np.column_stack([w * w + i * i - j * j - k * k, 2 * (i * j + w * k), 2 * (i * k - w * j)])
        columns |= columns_of("u{}", axis)
    if "velocity" in vectors:
        columns |= columns_of("v{}", vectors["velocity"])
    if "image" in vectors:
        columns |= columns_of("{}u", vectors["position"] + cells.spanned(vectors["image"]))
    return columns
