import numpy as np

from flockcast.geometry.box import Floats
from flockcast.measures.declaration import Curve, Sums, measure
from flockcast.measures.pairs.bins import DISTANCE, centres, distance_edges, pair_seconds
from flockcast.tracks.tracks import Tracks

_ROUNDING = 1e-24  # a mean |δu|² below this is that of equal headings
_MIN_Z_SCORE = 3


@measure(
    "correlation $C(r)$",
    against=DISTANCE,
    takes="sums",
    summaries={"correlation_length": "correlation length"},
    cost=pair_seconds,
)
def correlation(tracks: Tracks, *, bins: int = 100, reach: float | None = None, threads: int = 1) -> Sums:
    """C(r) = ⟨δu_i · δu_j⟩ / ⟨|δu|²⟩ over the pairs at distance r, with δu = u − mean u (Cavagna et al. 2010).

    The mean u is each frame's own, and the pairs of all frames are pooled. The curve is 1 at r = 0, and then has
    `bins` even bins up to `reach`; one without pairs is empty. The reach is by default half the box's shortest side,
    and in open space three times the median distance from the centroid, which is about the group's width.

    `correlation_length` is the first zero of C that the pairs resolve, by linear interpolation: C must be positive
    before it and negative after it, each by three standard errors for independent pairs, within a range of r that is
    no wider than the length itself. It is empty if there is no such zero within reach.
    """
    from flockcast.measures.pairs.by_distance import fluctuations, sum_pairs

    edges = distance_edges(tracks, bins, reach)
    x = np.append(0, centres(edges))

    def curve(total: Floats) -> Curve:
        counts, products = total.reshape(2, -1)
        means = products / np.where(counts > 0, counts, np.nan)
        values = means / (means[0] if means[0] > _ROUNDING else np.nan)
        return Curve(x, {"correlation": values}, {"correlation_length": _find_zero(x[1:], values[1:], counts[1:])})

    counts, products = sum_pairs(tracks, edges, threads, correlate=True)
    return Sums(np.hstack([len(tracks.directions), counts, np.square(fluctuations(tracks)).sum(), products]), curve)


def _find_zero(x: Floats, values: Floats, pair_counts: Floats) -> float:
    """The sum of C over all pairs up to r peaks at a zero of C, and a nearly empty bin adds next to nothing to it.

    A pair's normalized product has a variance of about 1 at most, so a sum over m pairs has an error of √m.
    """
    is_known = ~np.isnan(values)
    x, values, pair_counts = x[is_known], values[is_known], pair_counts[is_known]
    sums, counts = np.append(0, np.cumsum(values * pair_counts)), np.append(0, np.cumsum(pair_counts))
    running_max = np.maximum.accumulate(sums)
    peaks = np.maximum.accumulate(np.where(sums == running_max, np.arange(len(sums)), 0))
    has_risen = running_max > _MIN_Z_SCORE * np.sqrt(counts[peaks])
    has_fallen = running_max - sums > _MIN_Z_SCORE * np.sqrt(counts - counts[peaks])
    if not (has_risen & has_fallen).any():
        return np.nan
    end = int(np.argmax(has_risen & has_fallen))
    peak = peaks[end]
    begin = np.flatnonzero(sums[peak] - sums[:peak] > _MIN_Z_SCORE * np.sqrt(counts[peak] - counts[:peak]))[-1]
    zero = float(np.interp(0, values[[peak, peak - 1]], x[[peak, peak - 1]]))
    return zero if x[end - 1] - x[begin] <= zero else np.nan
