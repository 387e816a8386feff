"""How often a figure's error bars cover the true value, for 3 to 8 seeds.

The rule for the errors was chosen on other seeds, and except for the first condition on other conditions.
"""

import numpy as np
import pandas as pd

from benchmarks.settling import FAST, QUANTITIES
from benchmarks.timing import table
from flockcast import Condition, Model, convergence, simulate_many, steady_state
from flockcast.measures.statistics.ensemble import ensemble_averages

VECTORIAL = Model(speed=0.5, update="forward", noise="vectorial")
STEPS = {
    Condition(512, 16, 2.9, model=FAST): 10_000,
    **{Condition(288, 12, eta, model=FAST): 10_000 for eta in (1.5, 2.6, 3, 3.6)},
    Condition(800, 20, 2.8, model=FAST): 5000,
    Condition(400, 20, 2, model=Model(speed=0.5)): 5000,
    Condition(288, 12, 0.55, model=VECTORIAL): 10_000,
    Condition(288, 12, 1, model=Model(speed=0.5, update="forward", alignment="nematic")): 5000,
    **{Condition(300, 7, eta): 4000 for eta in (2, 3.5, 5)},
    Condition(150, 12, 1.5): 8000,
}
SEEDS, GROUP_COUNT = range(1000, 1200), 300
NAMES = {"order_parameter": "order parameter"} | {name: QUANTITIES[name] for name in ("susceptibility", "binder")}


def coverage():
    random, studies, rows = np.random.default_rng(0), list(map(measure_runs, STEPS)), []
    for run_count in range(3, 9):
        covered = pd.DataFrame(measure_coverage(runs, run_count, random) for runs in studies)
        rows.append([run_count, *(f"{covered[name].mean():.0%} ({covered[name].min():.0%})" for name in NAMES)])
    return table(["seeds", *NAMES.values()], rows)


def measure_runs(condition):
    rows = []
    for run in simulate_many(condition, SEEDS, STEPS[condition]):
        reached = convergence(run)
        rows.append(
            vars(steady_state(run)) | {"convergence_time": reached.time, "convergence_time_99": reached.time_99}
        )
    return pd.DataFrame(rows).assign(N=condition.n, steps=STEPS[condition])


def measure_coverage(runs, run_count, random):
    """Return, for each quantity, the fraction of groups of runs that are within two errors of all runs' value."""
    truth = ensemble_averages(runs)
    groups = pd.DataFrame(ensemble_averages(runs.sample(run_count, random_state=random)) for _ in range(GROUP_COUNT))
    return {name: ((groups[name] - truth[name]).abs() <= 2 * groups[f"{name}_error"]).mean() for name in NAMES}
