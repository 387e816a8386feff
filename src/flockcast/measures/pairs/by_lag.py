"""Each individual's path through time, and its squared displacements by lag."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockcast.compiled.jit import kernel
from flockcast.geometry.box import Floats
from flockcast.tracks.tracks import Tracks


class Paths(NamedTuple):
    """The rows of tracks by individual, and then by time."""

    starts: NDArray[np.int64]  # (paths + 1,)
    times: Floats
    positions: Floats  # unwrapped


def unwrapped_paths(tracks: Tracks) -> Paths:
    """Without `tracks.unwrapped`, a path ends where its individual is missing long enough to cross half the box."""
    order = np.argsort(tracks.identities, kind="stable")
    frames = tracks.by_row(np.arange(len(tracks)))[order]
    positions = (tracks.positions if tracks.unwrapped is None else tracks.unwrapped)[order].astype(np.float64)
    times = (tracks.times - tracks.times[0]).astype(np.float64)[frames]
    goes_on = np.diff(tracks.identities[order]) == 0
    if tracks.box.periods and tracks.unwrapped is None:
        steps, waits = tracks.box.displacement(positions[:-1], positions[1:]), np.diff(times)
        unbroken = goes_on & (np.diff(frames) == 1)
        if tracks.law:
            top_speed = tracks.law.top_speed
        else:
            top_speed = (np.linalg.norm(steps[unbroken], axis=1) / waits[unbroken]).max(initial=0)
        goes_on &= unbroken | (top_speed * waits < min(tracks.box.periods.values()) / 2)
        for axis, side in tracks.box.periods.items():
            crossings = np.rint((steps[:, axis] - np.diff(positions[:, axis])) / side) * goes_on
            positions[1:, axis] += side * crossings.cumsum()
    return Paths(np.flatnonzero(np.concatenate([[True], ~goes_on, [True]])), times, np.ascontiguousarray(positions))


@kernel
def mean_square(paths: Any, lag: float, tolerance: float) -> float:
    """The mean of |r(t + lag) − r(t)|² over all paths and times; NaN without any."""
    total, count = 0.0, 0
    for path in range(len(paths.starts) - 1):
        later, end = paths.starts[path], paths.starts[path + 1]
        for row in range(paths.starts[path], end):
            while later < end and paths.times[later] - paths.times[row] < lag - tolerance:
                later += 1
            if later == end:
                break
            if paths.times[later] - paths.times[row] <= lag + tolerance:
                for axis in range(paths.positions.shape[1]):
                    gap = paths.positions[later, axis] - paths.positions[row, axis]
                    total += gap * gap
                count += 1
    return total / count if count else np.nan
