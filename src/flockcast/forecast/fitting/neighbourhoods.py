"""What the model foretells of each turn."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flockcast.dynamics.model import MAX_NEAREST
from flockcast.forecast.fitting.means import Asked, Pulls, make_scratch, mean_headings
from flockcast.forecast.fitting.turns import Rows, Turns, evenly
from flockcast.geometry.box import Floats
from flockcast.geometry.tree import Tree, build_tree, by_axis

MOST_WITHIN = 2000  # individuals within the largest radius that is tried, on average
_PROBES = 32  # individuals whose distances to all others set the range of radii


class Rule(NamedTuple):
    """A way to align. `nearest` is whether a size is a count of neighbours, and not a radius."""

    nearest: bool
    update: str
    alignment: str = "polar"
    weights: str = "speed"


class Foretold(NamedTuple):
    """(turns, sizes) twice."""

    misses: NDArray[np.float32]  # the angle from arg m to the new heading
    orders: NDArray[np.float32]  # φ = |m|

    def of(self, turns: Rows) -> "Foretold":
        return Foretold(self.misses[turns], self.orders[turns])

    def column(self, size: int) -> "Foretold":
        return Foretold(*(np.ascontiguousarray(each[:, size : size + 1]) for each in self))


class Neighbourhoods:
    """Of all turns. The `hidden` rows are nobody's neighbours."""

    def __init__(self, turns: Turns, hidden: NDArray[np.bool_] | bool = False) -> None:
        self.turns, self._hidden, tracks = turns, hidden, turns.tracks
        self._frames = np.searchsorted(tracks.starts, turns.before, side="right") - 1
        self._searches: dict[tuple[str, str], tuple[Tree, Pulls, Asked]] = {}

    def _search(self, update: str, weights: str) -> tuple[Tree, Pulls, Asked]:
        if (update, weights) not in self._searches:
            turns, tracks = self.turns, self.turns.tracks
            tree = build_tree(turns.positions(update), tracks.starts, tracks.box)
            weight = turns.speeds if weights == "speed" else np.ones(len(tree.rows))
            pulls = np.column_stack([tracks.directions * weight[:, None], weight])
            own = pulls[turns.before]
            pulls[np.isnan(pulls[:, 0] + pulls[:, 1]) | self._hidden] = 0
            points = np.empty_like(tree.rows)
            points[tree.rows] = np.arange(len(points))
            asked = Asked(points[turns.before], self._frames, own, tracks.directions[turns.after])
            self._searches[update, weights] = tree, Pulls(*by_axis(pulls[tree.rows])), asked
        return self._searches[update, weights]

    def sizes(self, nearest: bool) -> Floats:
        """All counts; or radii from one that holds hardly anyone to one that holds all, or `MOST_WITHIN`."""
        tracks = self.turns.tracks
        if nearest:
            return np.arange(1.0, np.clip(tracks.counts.max() - 1, 1, MAX_NEAREST) + 1)
        apart = []
        for turn in evenly(len(self.turns), _PROBES):
            own, others = tracks.positions[self.turns.before[turn]], tracks[int(self._frames[turn])].positions
            apart.append(np.linalg.norm(tracks.box.displacement(own, others), axis=1))
        distances = np.concatenate(apart)
        distances = np.sort(distances[distances > 0] if distances.any() else [self.turns.usual_speed])
        low, high = distances[0] / 4, 1.25 * distances[: _PROBES * MOST_WITHIN][-1]
        return np.geomspace(low, high, int(np.clip(np.log(high / low) / np.log(1.2), 16, 64)))

    def foretell(self, rule: Rule, sizes: ArrayLike, chosen: Rows) -> Foretold:
        """For the `chosen` turns. Radii must ascend, and counts follow each other."""
        tree, pulls, asked = self._search(rule.update, rule.weights)
        limits = np.asarray(sizes, np.float64) ** (1 if rule.nearest else 2)
        along, across = means = np.empty((2, len(chosen), len(limits)), np.float32)
        scratch = make_scratch(int(self.turns.tracks.counts.max()), len(limits))
        asked = Asked(*(each.take(chosen, axis=0) for each in asked))
        mean_headings(
            tree, pulls, asked, by_axis(limits[:, None])[0], rule.nearest, rule.alignment == "nematic", scratch, means
        )
        return Foretold(np.arctan2(across, along), np.minimum(np.sqrt(along * along + across * across), 1))
