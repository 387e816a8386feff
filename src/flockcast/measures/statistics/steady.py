"""Statistics of an order parameter's time series: its steady state and the time it takes to get there."""

import math
import warnings
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from flockcast.dynamics.model import MAX_PARTICLES, Condition
from flockcast.dynamics.run import Run
from flockcast.errors import FlockcastError, finite_array, instance, whole_number
from flockcast.geometry.box import Floats
from flockcast.measures.statistics import settling
from flockcast.measures.statistics.series import autocorrelation_times, errors_of_means
from flockcast.measures.statistics.stretch import Stretch


@dataclass(frozen=True)
class SteadyState:
    """Averages over the second half of a run. The errors are NaN unless the run shows that they hold.

    All but `va` and `va_error` are of the model's own order parameter m: the nematic order S for rods, and else v_a.

    Attributes:
        va: ⟨v_a⟩.
        susceptibility: N (⟨m²⟩ − ⟨m⟩²).
        binder: 1 − ⟨m⁴⟩ / 3⟨m²⟩²; 2/3 in order and 1/3 in disorder.
        autocorrelation_time: integrated, in steps.
        drift: the mean of the run's last quarter less that of the quarter before.
        settled: whether the run is shown to be steady. False may only mean that it is too short to tell.
        wander: the standard deviation of the means over the eighths of the second half.
        crossings: the run's length, in times that a particle takes to cross the box; a cautious
            guess if the condition is not given.
        order_parameter: ⟨m⟩.
        va_min_error, order_parameter_min_error, susceptibility_min_error, binder_min_error: the errors from the
            fluctuations within this run, whether or not they hold. Modes slower than the run add to them.
    """

    va: float
    va_error: float
    susceptibility: float
    susceptibility_error: float
    binder: float
    binder_error: float
    autocorrelation_time: float
    drift: float
    settled: bool
    wander: float
    crossings: float
    order_parameter: float
    order_parameter_error: float
    va_min_error: float
    order_parameter_min_error: float
    susceptibility_min_error: float
    binder_min_error: float


@dataclass(frozen=True)
class Convergence:
    """The first step at which the order parameter reaches its final mean (Liu et al. 2022), and 99% of that mean.

    Both are None if that mean is not shown to be steady.
    """

    time: int | None
    time_99: int | None


@dataclass(frozen=True)
class _Evidence:
    autocorrelation_time: float
    drift: float
    settled: bool
    wander: float
    crossings: float


def steady_state(va: Run | ArrayLike, n: int | None = None, condition: Condition | None = None) -> SteadyState:
    """The steady state of a run.

    Args:
        va: a `Run`, or its v_a at steps 0, 1, 2, ... Rods need the `Run`, since v_a is not their order parameter.
        n: the number of particles, if `va` is a series.
        condition: tells how long the density takes to relax, if `va` is a series. Without it, fewer runs are shown to
            be steady, and only uncorrelated ones get errors.
    """
    polar, order, condition = _select_series(va, condition)
    n = condition.n if n is None and condition else whole_number("n", n, 1, MAX_PARTICLES)
    return compute_steady_state(polar, order, n, condition)


def convergence(va: Run | ArrayLike, condition: Condition | None = None) -> Convergence:
    """The final mean is over the last fifth of the run: Liu's last 200 of 1000 steps.

    It counts as steady if that fifth is flat, or if `steady_state` finds the run settled. The arguments are as there.
    """
    _, order, condition = _select_series(va, condition)
    return compute_convergence(order, _evidence(order, condition))


def compute_steady_state(va: Stretch, order: Stretch, n: int, condition: Condition | None) -> SteadyState:
    """`order` is `va` itself, or the nematic order, which is NaN at steps where it was not recorded."""
    tail, va_tail = order.second_half(), va.second_half()
    if math.isnan(mean := tail.mean()):
        unknown = dict.fromkeys((each.name for each in fields(SteadyState)), math.nan)
        return SteadyState(**unknown | {"va": va_tail.mean(), "settled": False})  # type: ignore[arg-type]
    evidence = _evidence(order, condition)
    second, fourth = max(tail.mean(np.square), 1e-100), tail.mean(lambda values: np.square(values * values))

    def fluctuation(values: Floats) -> Floats:
        return n * (values - mean) ** 2

    def binder_linearized(values: Floats) -> Floats:
        """The error of a function of means is the error of the mean of its linearization (Wolff 2004)."""
        squares = values * values
        return (2 * fourth * squares / second - squares * squares) / (3 * second**2)

    series = [tail.coarse(), tail.coarse(fluctuation), tail.coarse(binder_linearized)]
    min_errors = errors_of_means(np.stack(series if va is order else [*series, va_tail.coarse()])).tolist()
    known_crossings = 0 if condition is None else evidence.crossings
    errors_hold = evidence.settled and settling.errors_hold(tail, evidence.autocorrelation_time, known_crossings)
    errors = min_errors if errors_hold else [math.nan] * 3
    return SteadyState(
        va=mean if va is order else va_tail.mean(),
        va_error=errors[0] if va is order else math.nan,  # the polar order of rods may relax far more slowly
        susceptibility=tail.mean(fluctuation),
        susceptibility_error=errors[1],
        binder=float(1 - fourth / (3 * second**2)),
        binder_error=errors[2],
        order_parameter=mean,
        order_parameter_error=errors[0],
        va_min_error=min_errors[0 if va is order else 3],
        order_parameter_min_error=min_errors[0],
        susceptibility_min_error=min_errors[1],
        binder_min_error=min_errors[2],
        **vars(evidence),
    )


def compute_convergence(order: Stretch, evidence: SteadyState | _Evidence) -> Convergence:
    tail = order.after(len(order) - max(1, (len(order) - 1) // 5))
    if not (evidence.settled or settling.ends_steady(tail, evidence.crossings)) or math.isnan(order.mean()):
        return Convergence(None, None)
    level = min(tail.mean(), tail.max())  # the mean of equal values can round up
    return Convergence(order.first_reaching(level), order.first_reaching(0.99 * level))


def _evidence(series: Stretch, condition: Condition | None) -> _Evidence:
    tail = series.second_half()
    coarse, mean, wander = tail.coarse(), tail.mean(), settling.wander(tail)
    kept = float(coarse.var()) / (tail.variance() or 1) if tail.bin > 1 else 1
    time, half = max(0.5, tail.bin * float(autocorrelation_times(coarse[None], kept)[0])), len(coarse) // 2
    drift = float(coarse[half:].mean() - coarse[:half].mean()) if half else math.nan
    if condition is None:
        crossings = settling.crossings_from_rise(series, tail, time)
    else:
        crossings = settling.box_crossings(len(series) - 1, mean, condition)
    return _Evidence(time, drift, settling.shown_steady(mean, drift, wander, crossings), wander, crossings)


def _select_series(source: Run | ArrayLike, condition: Condition | None) -> tuple[Stretch, Stretch, Condition | None]:
    """Return v_a, the model's order parameter, and the condition."""
    if isinstance(source, Run):
        va = Stretch(source.va)
        return va, va if source.nematic_order is None else Stretch(source.nematic_order), source.condition
    va = Stretch(finite_array("va", source, ("steps",)))
    if not len(va):
        raise FlockcastError("va is empty")
    if condition is not None and instance("condition", condition, Condition).model.is_nematic:
        warnings.warn("v_a does not show whether rods are steady: pass the Run in its place", stacklevel=3)
        return va, Stretch(np.broadcast_to(np.nan, len(va))), condition
    return va, va, condition
