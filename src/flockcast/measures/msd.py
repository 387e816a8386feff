from bisect import bisect_right

import numpy as np

from flockcast.errors import FlockcastError, real_number, whole_number
from flockcast.geometry.box import Floats
from flockcast.machine import map_threads
from flockcast.measures.declaration import Axis, Curve, measure
from flockcast.tracks.tracks import Tracks

_JITTER = 0.25  # of the shortest interval, by which times that are not whole numbers may miss a lag


@measure(
    "mean squared displacement",
    against=Axis("lag", "lag", logarithmic=True),
    needs=["positions", "identities"],
    cost=lambda n: 3e-7 * n,
)
def msd(tracks: Tracks, *, points: int = 40, longest_lag: float | None = None, threads: int = 1) -> Curve:
    """⟨|r(t + lag) − r(t)|²⟩ over every individual and every t at which it is seen both times.

    This is the `window` mode of `freud.msd.MSD`. It is (v · lag)² for straight motion, and v² · lag for a random walk
    of steps v. There are up to `points` lags, in the units of the times and about evenly spaced in the logarithm, up
    to `longest_lag` or the whole span. The longest rest on few pairs. The group's own motion is not taken out.

    A file's unwrapped coordinates or image flags are used where it has them. Otherwise, in a periodic box, paths are
    unwrapped by the minimum image from each frame to the next. A run is refused if its saved frames are so far apart
    that the top speed covers half the box. For recorded tracks that cannot be checked; but a path is cut where its
    individual is missing for that long, at the fastest speed seen.
    """
    from flockcast.measures.pairs.by_lag import mean_square, unwrapped_paths

    if len(tracks) < 2:
        raise FlockcastError("msd needs two frames or more")
    intervals = np.diff(tracks.times)
    if tracks.law and tracks.box.periods:
        speed, half = tracks.law.top_speed, min(tracks.box.periods.values()) / 2
        if speed * intervals.max() >= half:
            raise FlockcastError(
                f"msd cannot unwrap frames that are {intervals.max():g} steps apart, in which the top speed {speed:g} "
                f"covers half the box ({half:g}) or more: save frames less than {half / speed:g} steps apart"
            )
    tolerance = 0.0 if (intervals % 1 == 0).all() else _JITTER * float(intervals.min())
    longest = np.inf if longest_lag is None else real_number("longest_lag", longest_lag, 0, np.inf)
    lags = _lags(tracks.times, whole_number("points", points, 1, 10_000), longest + tolerance)
    if not len(lags):
        raise FlockcastError(f"longest_lag is {longest_lag:g}, and the frames are {np.median(intervals):g} apart")
    paths = unwrapped_paths(tracks)
    return Curve(lags, {"msd": np.array(map_threads(lambda lag: mean_square(paths, lag, tolerance), lags, threads))})


def _lags(times: Floats, points: int, longest: float) -> Floats:
    """The middle one of the intervals that span 1, 2, ... frames, so that each lag occurs however uneven the times."""

    def lag_across(frames: int) -> float:
        return float(np.quantile(times[frames:] - times[:-frames], 0.5, method="lower"))

    most = bisect_right(range(1, len(times)), longest, key=lag_across)
    spans = {round(frames) for frames in np.geomspace(1, most, points)} if most else set()
    return np.unique([lag_across(frames) for frames in spans])
