"""The top speed and β, from the line log s = log v_max + β · g(φ), where g is φ − 1 or log φ."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flockcast.forecast.fitting.blocks import Estimate, Part, error_of_total
from flockcast.forecast.fitting.neighbourhoods import Neighbourhoods
from flockcast.forecast.fitting.search import Candidate
from flockcast.forecast.fitting.turns import ROUNDING
from flockcast.geometry.box import Floats

_LAWS = {"exponential": lambda orders: orders - 1, "power": lambda orders: np.log(orders.clip(1e-6))}
_UNKNOWN = Estimate(0.0, np.inf)


class Speeds(NamedTuple):
    law: str
    top: Estimate
    beta: Estimate  # may be negative
    settled: bool  # whether the other law fits clearly worse


def fit_speeds(around: Neighbourhoods, part: Part, best: Candidate | None) -> Speeds:
    """Without a way to align there is no φ, and only the mean speed is left."""
    turns = around.turns
    speeds = turns.tracks.speeds[turns.after[part.turns]]
    known = speeds > 0
    if best is None or known.mean() < 0.25:
        mean, error = part.mean(turns.speeds[turns.after[part.turns]])
        return Speeds("exponential", Estimate(mean, error + ROUNDING * mean), _UNKNOWN, False)
    part, logs = Part(part.turns[known], part.blocks[known]), np.log(speeds[known])
    orders, shaken = (
        best.foretell(each, part).orders.ravel().astype(float) for each in (around, _shaken(around, best))
    )
    lines = {law: _line(part, g(orders), g(shaken), logs) for law, g in _LAWS.items()}
    gain = part.mean(lines["exponential"].misses - lines["power"].misses)
    law = "power" if gain.clear and lines["power"].beta.clear else "exponential"
    return Speeds(law, lines[law].top, lines[law].beta, law == "power" or gain.value < -2 * gain.error)


class _Line(NamedTuple):
    top: Estimate
    beta: Estimate
    misses: Floats  # by which it misses each speed


def _line(part: Part, x: Floats, shaken: Floats, logs: Floats) -> _Line:
    """An error in x flattens the line. `shaken` has that error twice, and so shows by how much to steepen it."""
    weights = np.ones(len(x))
    for _ in range(3):  # an error of position counts for more in a short step, and a false link for nothing
        weights = weights / weights.sum()
        centred, level = x - weights @ x, weights @ logs
        spread = weights @ centred**2 + ROUNDING**2
        slope = float(weights @ (centred * logs) / spread)
        misses, used = logs - level - slope * centred, weights
        precision = np.exp(2 * max(slope, 0) * (x - x.max()))
        squares = precision * misses**2
        weights = precision * (squares <= 50 * squares.mean())

    drift = used @ (shaken - x)
    shaken = shaken - used @ shaken
    flattening = used @ (centred * shaken) / (used @ shaken**2 + ROUNDING**2) + ROUNDING**2 / spread
    slope_error = error_of_total(part.sums(used * centred * misses)) / spread + ROUNDING / np.sqrt(spread)
    if flattening < 0.7 or spread < 4 * ROUNDING**2:
        beta = _UNKNOWN
    else:
        factor = flattening / (2 * flattening - 1)  # for an error with k times x's variance, (1 + k) / (1 + 2k) → 1 + k
        beta = Estimate(float(slope * factor), float(np.hypot(slope_error * factor, slope * (factor - 1))))
    mean_x, rise = used @ x - drift, max(beta.value, 0)
    top = float(np.exp(level - rise * mean_x))
    errors = error_of_total(part.sums(used * misses)), min(beta.error, 10) * mean_x, rise * drift, ROUNDING
    return _Line(Estimate(top, top * float(np.linalg.norm(np.array(errors)))), beta, np.exp(logs) * np.abs(misses))


def _shaken(around: Neighbourhoods, best: Candidate) -> Neighbourhoods:
    """The tracks with their own faults once more: blurred headings and places, and unseen individuals."""
    turns, random = around.turns, np.random.default_rng(0)
    tracks, rows = turns.tracks, len(turns.tracks.speeds)
    jitter = best.noise.excess_blur * turns.usual_speed * random.normal(size=(rows, 2))
    steps = tracks.directions * turns.speeds[:, None] + jitter
    speeds = np.linalg.norm(steps, axis=1)
    size_error = 0 if best.rule.nearest or best.largest else best.error
    positions = tracks.positions + jitter + size_error * random.normal(size=(rows, 2))
    shaken = replace(tracks, positions=positions, directions=steps / speeds[:, None], speeds=speeds)
    return Neighbourhoods(replace(turns, tracks=shaken), hidden=random.random(rows) < turns.unseen)
