"""Flocks in time, simulated or recorded."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from flockcast.errors import FlockcastError, real_number
from flockcast.geometry.box import Box, Floats

if TYPE_CHECKING:
    import pandas as pd

_BY_ROW = ("identities", "positions", "directions", "speeds")
_OPTIONAL_BY_ROW = ("reckoned", "unwrapped")
Rows = slice | NDArray[np.intp]


class Series(Protocol):
    """A value for each step: an array, or one on disk that is too long to hold."""

    def __len__(self) -> int: ...

    def __getitem__(self, steps: slice, /) -> Floats: ...


class Law(NamedTuple):
    """What a simulation knows beyond its saved states."""

    key: str  # the condition, as a path spells it
    radius: float
    top_speed: float
    va: Series  # at every step


class Units(NamedTuple):
    """Of recorded tracks, as far as they are known."""

    length: str | None = None
    speed: str | None = None
    times: str = "frame"  # what `Tracks.times` count, for an axis
    fps: float | None = None  # only where the times are frame numbers
    centred: bool = False  # whether the origin is the centre of this very recording


class Frame(NamedTuple):
    """The n individuals of one frame, in d dimensions."""

    time: float
    identities: NDArray[np.integer]  # (n,)
    positions: Floats  # (n, d)
    directions: Floats  # (n, d) unit headings
    speeds: Floats  # (n,)
    box: Box

    @property
    def headings(self) -> Floats:
        """(n,) in radians, in the xy plane."""
        return np.arctan2(self.directions[:, 1], self.directions[:, 0])

    def __repr__(self) -> str:
        return f"<Frame at {self.time:.10g}: {len(self.positions):,} individuals, {self.box.dimensions}D, {self.box}>"


@dataclass(frozen=True, eq=False, repr=False)
class Tracks:
    """A row for each individual and frame, in the order of the frames. The head count may change.

    `tracks[i]` is a `Frame`, and `tracks[i:j]` is `Tracks` again.

    Attributes:
        times: (frames,), ascending: a file's own frame numbers or times, or a run's steps.
        starts: (frames + 1,), the first row of each frame.
        identities: (rows,), a number from 0 for each individual; −1 where it is not known.
        positions: (rows, d), with d = 2 or 3; NaN where only the heading is known.
        directions: (rows, d) unit headings; NaN where only the position is known.
        speeds: (rows,); NaN where they are not known.
        names: what the source calls each identity, if not its number.
        source: where the headings came from, in words.
        account: what was understood of a file and what was left out, in a few lines.
        reckoned: (rows, d), if positions were interpolated: as they could be told from no later fix.
        unwrapped: (rows, d), if the file states them or its image flags: positions that are not folded into the box.
        condition_key: the condition of the run that was exported to this file, if flockcast wrote it.
    """

    times: NDArray[Any]
    starts: NDArray[np.int64]
    identities: NDArray[np.integer]
    positions: Floats
    directions: Floats
    speeds: Floats
    box: Box
    names: NDArray[Any] | None = None
    source: str = "the simulation"
    law: Law | None = None
    units: Units = Units()  # noqa: RUF009 (a tuple)
    account: tuple[str, ...] = ()
    reckoned: Floats | None = None
    unwrapped: Floats | None = None
    condition_key: str | None = None

    @classmethod
    def of_states(
        cls, times: NDArray[Any], positions: Floats, headings: Floats, speeds: Floats, box: Box, law: Law | None = None
    ) -> "Tracks":
        """From (frames, n, 2) positions, and (frames, n) headings in radians and speeds."""
        frames, n = headings.shape
        directions = np.column_stack([np.cos(headings).ravel(), np.sin(headings).ravel()])
        identities, starts = np.tile(np.arange(n, dtype=np.int32), frames), np.arange(frames + 1) * n
        return cls(times, starts, identities, positions.reshape(-1, 2), directions, speeds.ravel(), box, law=law)

    @property
    def tracks(self) -> "Tracks":
        return self

    @property
    def dimensions(self) -> int:
        return self.box.dimensions

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """(frames,), the head counts."""
        return np.diff(self.starts)

    @cached_property
    def headed(self) -> NDArray[np.int64]:
        """(frames,), how many have a heading."""
        return self.counts - np.diff(np.searchsorted(np.flatnonzero(np.isnan(self.directions[:, 0])), self.starts))

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Frame]:
        return (self[frame] for frame in range(len(self)))

    def __getitem__(self, frames: int | slice) -> Any:
        chosen = range(len(self))[frames]
        if isinstance(chosen, int):
            rows = slice(self.starts[chosen], self.starts[chosen + 1])
            by_row = {name: getattr(self, name)[rows] for name in _BY_ROW}
            return Frame(self.times[chosen].item(), **by_row, box=self.box)
        if chosen.step < 0:
            raise FlockcastError("frames stay in the order of their times")
        if chosen.step > 1:
            return self.where(self.by_row(np.isin(np.arange(len(self)), chosen)))
        starts = self.starts[chosen.start : chosen.start + len(chosen) + 1]
        return self._with(slice(starts[0], starts[-1]), self.times[frames], starts - starts[0])

    def where(self, rows: NDArray[np.bool_]) -> "Tracks":
        """Only these rows, and only the frames that keep any."""
        if rows.all():
            return self
        kept = np.flatnonzero(rows)
        counts = np.diff(np.searchsorted(kept, self.starts))
        return self._with(kept, self.times[counts > 0], np.append(0, counts[counts > 0].cumsum()))

    def copy(self) -> "Tracks":
        """Return tracks that share no writable array with these."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        copies: dict[str, Any] = {
            name: values.copy() for name, values in arrays.items() if isinstance(values, np.ndarray)
        }
        if self.law and isinstance(va := self.law.va, np.ndarray):  # it may be far longer than the frames
            copies["law"] = self.law._replace(va=np.broadcast_to(va, va.shape))
        return replace(self, **copies)

    def means(self, values: NDArray[Any]) -> NDArray[Any]:
        """(rows, ...) → (frames, ...): the mean within each frame."""
        return (np.add.reduceat(values, self.starts[:-1]).T / self.counts).T

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """(frames, ...) → (rows, ...): each row gets its frame's value."""
        return np.repeat(values, self.counts, axis=0)

    @cached_property
    def centred(self) -> Floats:
        """(rows, d): each position less its frame's centroid, which along a periodic axis is the circular mean."""
        centroids = self.means(self.positions)
        for axis, side in self.box.periods.items():
            phases = self.positions[:, axis] * (2 * np.pi / side)
            centroids[:, axis] = np.arctan2(self.means(np.sin(phases)), self.means(np.cos(phases))) * side / (2 * np.pi)
        return self.box.displacement(self.by_row(centroids), self.positions)

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each individual and frame: `frame`, `id`, `x`, `y`, the unit heading `ux`, `uy`, and `speed`."""
        import pandas as pd

        known = self.identities >= 0
        ids = pd.Series(self.identities if self.names is None else self.names[self.identities])
        columns = {"frame": self.by_row(self.times), "id": ids if known.all() else ids.where(known)}
        for prefix, vectors in (("", self.positions), ("u", self.directions)):
            columns |= {prefix + axis: values for axis, values in zip("xyz", vectors.T, strict=False)}
        return pd.DataFrame(columns | {"speed": self.speeds})

    def __repr__(self) -> str:
        if not len(self):
            return "<Tracks: no frames>"
        fewest, most = self.counts.min(), self.counts.max()
        individuals = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        frames = f"{len(self):,} frames from {self.times[0]:.10g} to {self.times[-1]:.10g}"
        return f"<Tracks: {frames}, {individuals} individuals, {self.dimensions}D, {self.box}>"

    def _with(self, rows: Rows, times: NDArray[Any], starts: NDArray[np.int64]) -> "Tracks":
        by_row = [name for name in (*_BY_ROW, *_OPTIONAL_BY_ROW) if getattr(self, name) is not None]
        return replace(self, times=times, starts=starts, **{name: take(getattr(self, name), rows) for name in by_row})


def frame_at(tracks: Tracks, time: float, name: str) -> int:
    """The index of the frame at this time, which the user gave as `name`."""
    time, times = real_number(name, time, -1e300, 1e300), tracks.times
    nearest = int(np.abs(times - time).argmin())
    if not np.isclose(times[nearest], time, rtol=1e-11, atol=0):
        raise FlockcastError(
            f"there is no frame at {time:.12g}: the nearest is {times[nearest]:.12g}, "
            f"and they run from {times[0]:.12g} to {times[-1]:.12g}"
        )
    return nearest


def last_headed(tracks: Tracks) -> int | None:
    """The index of the last frame in which anyone has a heading. Headings from positions leave the very last none."""
    frames = np.flatnonzero(tracks.headed)
    return int(frames[-1]) if len(frames) else None


def magnitude(polarization: NDArray[np.floating]) -> NDArray[np.float64]:
    """v_a from mean unit headings (..., d). Rounding cannot take it past 1."""
    return np.minimum(np.sqrt(sum(np.square(axis, dtype=np.float64) for axis in np.moveaxis(polarization, -1, 0))), 1.0)


def take(values: NDArray[Any], rows: Rows) -> Any:
    """`values[rows]`, which numpy's own `take` does several times as fast where a row is a vector."""
    return values.take(rows, axis=0) if not isinstance(rows, slice) and values.flags.c_contiguous else values[rows]


class HasTracks(Protocol):
    """`Tracks`, or a `Run`."""

    @property
    def tracks(self) -> Tracks: ...


def tracks_of(source: HasTracks) -> Tracks:
    if not isinstance(tracks := getattr(source, "tracks", None), Tracks):
        raise FlockcastError(f"give a Run, or Tracks as read_tracks returns them, not {source!r:.80}")
    return tracks
