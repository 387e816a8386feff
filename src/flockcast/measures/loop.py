"""The one loop that applies a measure to tracks."""

import math
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from flockcast.errors import FlockcastError, instance
from flockcast.geometry.box import Floats
from flockcast.machine import map_threads, progress_bar
from flockcast.measures.declaration import Curve, Measure, Sums
from flockcast.tracks.tracks import Frame, Tracks

Options = Mapping[str, Any]
_ROWS_A_PIECE = 2**16  # so that its temporaries stay in the cache
_SECONDS_A_PIECE = 0.1
_user_code_lock = threading.RLock()


def map_pieces[Result](
    work: Callable[[Tracks, int], Result],
    tracks: Tracks,
    seconds: float,
    threads: int,
    progress: str | None = None,
    is_thread_safe: bool = True,
) -> list[Result]:
    """`work(piece, threads)` on consecutive pieces of whole frames, side by side. It takes `seconds` in all."""
    rows = len(tracks.positions)
    wanted = math.ceil(max(rows / _ROWS_A_PIECE, seconds / _SECONDS_A_PIECE))
    cuts = np.unique(np.searchsorted(tracks.starts, np.linspace(0, rows, min(wanted, rows) + 1))).tolist()
    side_by_side = max(1, min(threads, len(cuts) - 1)) if is_thread_safe else 1

    def on_piece(ends: tuple[int, int]) -> Result:
        result = work(tracks[ends[0] : ends[1]], threads // side_by_side)
        bar.update(ends[1] - ends[0])
        return result

    with progress_bar(progress or "", len(tracks), "frame", shown=bool(progress)) as bar:
        return map_threads(on_piece, pairwise(cuts), side_by_side)


def map_frames[Result](
    work: Callable[[Frame, int], Result], tracks: Tracks, seconds: float, threads: int
) -> list[Result]:
    """`work(frame, threads)` on each frame."""
    pieces = map_pieces(lambda piece, share: [work(frame, share) for frame in piece], tracks, seconds, threads)
    return [result for piece in pieces for result in piece]


def seconds_for(measure: Measure, tracks: Tracks) -> float:
    return len(tracks) * measure.cost(int(tracks.counts.max(initial=0)))


def usable(measure: Measure, tracks: Tracks) -> Tracks:
    """The rows that have all that the measure needs."""
    if "plane" in measure.needs and tracks.dimensions != 2:
        raise FlockcastError(f"{measure.name} is for plane flocks, and these tracks are in 3D")
    if "periodic" in measure.needs and not all(tracks.box.periodic):
        raise FlockcastError(f"{measure.name} needs a box that is periodic along every axis, and this is {tracks.box}")
    kept = np.ones(len(tracks.positions), bool)
    axes = {"headings": tracks.directions.T, "positions": tracks.positions.T, "speeds": tracks.speeds[None]}
    for need in measure.needs:
        for axis in axes.get(need, ()):
            kept &= np.isfinite(axis)
    return tracks.where(kept & (tracks.identities >= 0) if "identities" in measure.needs else kept)


def by_frame(
    measure: Measure, tracks: Tracks, options: Options, threads: int, progress: bool = False
) -> dict[str, Floats]:
    """The measure's columns, with a value for each frame; NaN where it has none."""
    measure.require_room_for(int(tracks.counts.max(initial=0)))

    def on_piece(piece: Tracks, share: int) -> tuple[Any, dict[str, Floats]]:
        rows, given = usable(measure, piece), _given(measure, options, share)
        if not len(rows):
            return rows.times, {}
        if measure.takes == "frames":
            return rows.times, _named(measure, _call_on_tracks(measure, rows, given))
        values = [_named(measure, value) for value in _call_on_frames(measure, rows, given)]
        names = dict.fromkeys(name for each in values for name in each)
        return rows.times, {name: np.array([each.get(name, np.nan) for each in values]) for name in names}

    columns = {name: np.full(len(tracks), np.nan) for name in measure.labels}
    seconds = seconds_for(measure, tracks)
    label = measure.name if progress else None
    for times, found in map_pieces(on_piece, tracks, seconds, threads, label, measure.is_built_in):
        for name, values in found.items():
            if values.shape != times.shape:
                raise FlockcastError(f"the measure {measure.name} must give one number for each frame as its {name}")
            if name not in columns:
                columns[name] = np.full(len(tracks), np.nan)
            columns[name][np.searchsorted(tracks.times, times)] = values
    return columns


def of_stretch(measure: Measure, tracks: Tracks, options: Options, threads: int) -> Curve:
    """For a measure of a stretch, or a curve. A number comes as a curve without points."""
    if measure.takes != "stretch":
        return sums_of(measure, tracks, options, threads).finish()
    result = _call_on_tracks(measure, _some_rows(measure, tracks), _given(measure, options, threads))
    if measure.against:
        return _checked_curves(measure, [result])[0]
    numbers = _named(measure, result)
    if any(value.shape for value in numbers.values()):
        raise FlockcastError(f"the measure {measure.name} must give one number, or declare what it is `against`")
    return Curve(np.empty(0), {}, {name: float(value) for name, value in numbers.items()})


def sums_of(measure: Measure, tracks: Tracks, options: Options, threads: int) -> Sums:
    """For a curve that adds up over frames. One that is of a single frame is averaged."""
    rows, given = _some_rows(measure, tracks), _given(measure, options, threads)
    if measure.takes == "sums":
        return instance(f"what {measure.name} gives", _call_on_tracks(measure, rows, given), Sums)
    first, *_ = curves = _checked_curves(measure, _call_on_frames(measure, rows, given))

    def mean(total: Floats) -> Curve:
        *values, numbers = np.split(total[1:] / total[0], len(first.x) * np.arange(1, len(first.values) + 1))
        named = dict(zip(first.numbers, numbers.tolist(), strict=True))
        return Curve(first.x, dict(zip(first.values, values, strict=True)), named)

    flat = [
        np.concatenate([[1], *(each.values[name] for name in first.values), [each.numbers[n] for n in first.numbers]])
        for each in curves
    ]
    return Sums(np.sum(flat, axis=0, dtype=np.float64), mean)


def _call_on_tracks(measure: Measure, tracks: Tracks, options: Options) -> Any:
    with _isolate(measure, tracks) as private:
        return measure.function(private, **options)


def _call_on_frames(measure: Measure, tracks: Tracks, options: Options) -> list[Any]:
    with _isolate(measure, tracks) as private:
        return [measure.function(frame, **options) for frame in private]


@contextmanager
def _isolate(measure: Measure, tracks: Tracks) -> Iterator[Tracks]:
    """A user's function may modify its input, keep global buffers or fork, so it gets a copy and runs alone."""
    if measure.is_built_in:
        yield tracks
        return
    with _user_code_lock:
        yield tracks.copy()


def _some_rows(measure: Measure, tracks: Tracks) -> Tracks:
    measure.require_room_for(int(tracks.counts.max(initial=0)))
    rows = usable(measure, tracks)
    if measure.needs and not len(rows):
        raise FlockcastError(f"{measure.name} needs {' and '.join(sorted(measure.needs))}, and no frame has them")
    return rows


def _checked_curves(measure: Measure, curves: list[Any]) -> list[Curve]:
    if not all(isinstance(curve, Curve) and np.array_equal(curve.x, curves[0].x) for curve in curves):
        raise FlockcastError(f"the measure {measure.name} must give a flockcast.Curve, with the same x in each frame")
    x = np.asarray(curves[0].x)
    if any(np.shape(values) != x.shape for curve in curves for values in curve.values.values()):
        raise FlockcastError(f"the measure {measure.name} must give a value for each x of its curve")
    return [Curve(x, _named(measure, curve.values), curve.numbers) for curve in curves]


def find_steady_start(times: Sequence[int], steps: int) -> int:
    """Return the index of the first of a run's ascending saved `times` that an average over frames includes.

    The first half of a run is its transient, and is left out unless all of the times lie in it.
    """
    index = bisect_left(times, steps / 2)
    return index if index < len(times) else 0


def is_by_frame(measure: Measure) -> bool:
    return measure.against is None and measure.takes != "stretch"


def _given(measure: Measure, options: Options, threads: int) -> dict[str, Any]:
    offered = {**options, "threads": threads}
    return {name: offered[name] for name in measure.options if offered.get(name) is not None}


def _named(measure: Measure, result: Any) -> dict[str, Floats]:
    try:
        named = result if isinstance(result, Mapping) else {measure.name: result}
        return {name: np.asarray(value, np.float64) for name, value in named.items()}
    except (TypeError, ValueError):
        raise FlockcastError(f"the measure {measure.name} must give numbers, not {result!r:.80}") from None
