"""The evidence that runs are steady. The constants are empirical; docs/steady-state.md has their error rates."""

import math

import numpy as np
from numpy.typing import ArrayLike

from flockcast.dynamics.model import Condition
from flockcast.measures.statistics.series import block_scatter
from flockcast.measures.statistics.stretch import Stretch

_LEAST_WANDER = 0.002  # so flat a run needs no other evidence
_MOST_WANDER = 0.15  # more is a run that flips between order and disorder
_WANDER_PER_CROSSINGS_SQUARED = 0.001
_NEGLIGIBLE = 0.01  # as a difference in v_a
_ROUNDING = 1e-6  # headings are float32


def wander(va: Stretch) -> float:
    """The standard deviation of v_a's mean over each eighth of a stretch; NaN if it is too short to tell."""
    return float(block_scatter(va.coarse(), 8)) if len(va) >= 16 else math.nan


def box_crossings(steps: int, order: float, condition: Condition) -> float:
    """How often a particle could cross the box, the long way, in a run: the clock by which the density relaxes."""
    speed = condition.compute_speed(min(max(order, 0), 1))  # the global order stands in for the local one
    return steps * speed / max(condition.sides)


def crossings_from_rise(va: Stretch, tail: Stretch, autocorrelation_time: float) -> float:
    """A cautious stand-in for `box_crossings`: order takes a third of a crossing, or longer, to rise."""
    if tail.mean() < 4 * tail.std():  # noise alone reaches such a level, so the rise tells nothing
        return 0.0
    return (len(va) - 1) / (4 * max(va.first_reaching(0.99 * tail.mean()), autocorrelation_time))


def shown_steady(va: ArrayLike, drift: ArrayLike, wanders: ArrayLike, crossings: ArrayLike) -> bool:
    """Whether the runs of one condition show that their mean v_a is steady. Each argument has a value a run."""
    levels, mean_wander = np.atleast_1d(va), np.mean(np.asarray(wanders))
    # Means of absolute values, so that a few stragglers among many runs count only for their share.
    disagreement = np.abs(levels - np.median(levels)).mean()
    allowed = _allowed_wander(np.mean(np.asarray(crossings)))
    # A steady run's drift scatters by up to one wander, and a straight ramp's is 1.63 wanders.
    chance_drift = mean_wander * min(1.4, 3 / math.sqrt(len(levels)))
    return bool(
        mean_wander <= allowed
        and disagreement <= min(allowed, _NEGLIGIBLE + mean_wander)
        and abs(np.mean(np.asarray(drift))) <= math.hypot(_NEGLIGIBLE, chance_drift)
    )


def ends_steady(final_fifth: Stretch, crossings: float) -> bool:
    """The test of a run's second half, for a stretch two fifths as long."""
    return wander(final_fifth) <= _allowed_wander(0.4 * crossings)


def errors_hold(tail: Stretch, autocorrelation_time: float, crossings: float) -> bool:
    """Whether a steady stretch has sampled the slow density modes, or has no memory in which they could hide.

    However many autocorrelation times it lasts, a mode slower than the run does not show in it.
    """
    if tail.std() < _ROUNDING:  # a frozen run says nothing of how other seeds end
        return False
    sampled = crossings >= 150 and len(tail) >= 100 * autocorrelation_time
    memoryless = autocorrelation_time < 0.6 and len(tail) >= 1000  # independent samples have 0.5
    return sampled or memoryless


def _allowed_wander(crossings: float) -> float:
    """In a short run wander may be relaxation; after many crossings it is the steady state's own."""
    return min(max(_WANDER_PER_CROSSINGS_SQUARED * crossings**2, _LEAST_WANDER), _MOST_WANDER)
