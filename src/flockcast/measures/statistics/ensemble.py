"""Averages over the runs of one condition."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from flockcast.geometry.box import Floats
from flockcast.measures.statistics.settling import shown_steady

_LEAST_CONVERGED_SHARE = 0.9
_TIMES = ["convergence_time", "convergence_time_99"]
_STEADY_VALUES = ("va", "order_parameter", "susceptibility", "binder")


def ensemble_averages(runs: pd.DataFrame, measured: Iterable[str] = ()) -> dict[str, float]:
    """Means and errors, from rows of a study's table: of the order parameter's statistics, and of `measured` columns.

    A few runs often agree by chance, so the error from their scatter is raised to that from within them, if that is
    larger. A single run keeps its own errors, which may be NaN.
    """
    asked = ("va", "order_parameter", "drift", *measured)
    # A study may have thousands of conditions, and pandas takes longer over each than numpy over all.
    used = {*asked, *_TIMES, "N", "steps", "wander", "crossings", "settled"}
    used |= {name + suffix for name in _STEADY_VALUES for suffix in ("", "_error", "_min_error")}
    columns = {name: runs[name].to_numpy(float, na_value=np.nan) for name in runs.columns if name in used}
    averages = {"runs": len(runs)} | _means({name: columns[name] for name in columns if name in asked})
    averages |= _convergence(columns)
    if len(runs) == 1:
        averages |= {name + suffix: columns[name + suffix][0] for name in _STEADY_VALUES for suffix in ("", "_error")}
    else:
        averages |= _fluctuations(columns)
        for name in _STEADY_VALUES:
            within_runs = np.sqrt(np.nansum(columns[f"{name}_min_error"] ** 2)) / len(runs)
            # χ and U rest on rare excursions, and runs that miss those understate both errors.
            factor = _compute_student_factor(len(runs)) if name in ("susceptibility", "binder") else 1
            averages[f"{name}_error"] = factor * np.maximum(averages[f"{name}_error"], within_runs)
    settled = shown_steady(columns["order_parameter"], columns["drift"], columns["wander"], columns["crossings"])
    return averages | {"settled": settled, "settled_share": columns["settled"].mean()}


@cache
def _compute_student_factor(run_count: int) -> float:
    """Return the factor by which Student's t widens an interval of two standard errors."""
    from scipy.special import ndtr, stdtrit  # slow to import, and the planner reads this module

    return float(stdtrit(run_count - 1, ndtr(2)) / 2)


def _means(columns: dict[str, Floats]) -> dict[str, float]:
    """Of the values that are not NaN."""
    means: dict[str, float] = {}
    for name, column in columns.items():
        values = column[~np.isnan(column)]
        means[name] = values.mean() if len(values) else np.nan
        means[f"{name}_error"] = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return means


def _convergence(runs: dict[str, Floats]) -> dict[str, float]:
    """Dropping the runs without a time would keep only the fast ones, so a few count as the run's length."""
    share = np.mean(~np.isnan(runs["convergence_time"]))
    known = 1 if share >= _LEAST_CONVERGED_SHARE else np.nan
    counted = {name: known * np.where(np.isnan(runs[name]), runs["steps"], runs[name]) for name in _TIMES}
    return _means(counted) | {"converged_share": float(share)}


def _fluctuations(runs: dict[str, Floats]) -> dict[str, float]:
    """The susceptibility and Binder cumulant of all runs' samples together, with jackknife errors."""
    n, first = runs["N"][0], runs["order_parameter"]
    second = runs["susceptibility"] / n + first**2
    moments = np.stack([first, second, 3 * second**2 * (1 - runs["binder"])])
    totals = moments.sum(axis=1, keepdims=True)
    m1, m2, m4 = np.hstack([totals / len(first), (totals - moments) / (len(first) - 1)])
    values: dict[str, float] = {}
    for name, estimates in (("susceptibility", n * (m2 - m1**2)), ("binder", 1 - m4 / (3 * m2**2))):
        # Leaving out one of two runs drops the scatter between runs, and with it much of the error.
        error = estimates[1:].std() * np.sqrt(len(first) - 1) if len(first) > 2 else np.nan
        values |= {name: estimates[0], f"{name}_error": error}
    return values
