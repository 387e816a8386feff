from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy.signal import lfilter

from flockcast import (
    Condition,
    FlockcastError,
    Model,
    convergence,
    measure_tracks,
    simulate,
    simulate_many,
    steady_state,
)
from flockcast.measures.statistics.ensemble import ensemble_averages
from flockcast.papers.scans import beta_scan
from flockcast.plots import scans

study_figure = partial(scans.study, layout=scans.Layout(("beta",)), measured=[])

FAST = Condition(100, 5, 2, model=Model(speed=0.5))  # crosses its box in 10 steps
SLOW = Condition(100, 30, 2)  # in 1,000


def correlated(runs, steps, memory=0.95, seed=0):
    """Stationary series about 0.5, with an integrated autocorrelation time of 19.5 steps."""
    return 0.5 + lfilter([0.01], [1, -memory], np.random.default_rng(seed).normal(size=(runs, steps)))


def table_of(series, condition=FAST):
    rows = []
    for va in series:
        reached = convergence(va, condition)
        times = {"convergence_time": reached.time, "convergence_time_99": reached.time_99}
        rows.append(vars(steady_state(va, condition.n, condition)) | times | {"steps": len(va) - 1, "N": condition.n})
    return pd.DataFrame(rows).astype(dict.fromkeys(times, "Int64"))


def simulated(condition, seeds, steps):
    return table_of([run.va for run in simulate_many(condition, range(seeds), steps)], condition)


def ramp(arrival, steps=1000):
    return np.minimum(np.arange(steps + 1) / arrival, 1)


def test_errors_match_the_scatter_between_independent_series():
    table = table_of(correlated(300, 8000))
    for name in ("va", "susceptibility", "binder"):
        assert table[f"{name}_error"].mean() == pytest.approx(table[name].std(), rel=0.25)
    assert table["autocorrelation_time"].mean() == pytest.approx(19.5, rel=0.2)
    assert table["va_error"].notna().mean() > 0.95


def test_errors_allow_for_a_slow_mode_of_small_amplitude():
    slow = 0.02 * (correlated(100, 40_000, memory=0.999) - 0.5)
    table = table_of(slow + np.random.default_rng(1).normal(0.5, 0.05, slow.shape))
    assert table["va_error"].mean() == pytest.approx(table["va"].std(), rel=0.25)


@pytest.mark.parametrize("eta", [2, 3.5, 4.3])
def test_a_short_run_of_slow_particles_states_no_errors(eta):
    for run in simulate_many(Condition(400, 10, eta), range(8), 4000):
        for steady in (steady_state(run.va, 400), steady_state(run.va, 400, run.condition)):
            assert np.isnan([steady.va_error, steady.susceptibility_error, steady.binder_error]).all()


def test_many_autocorrelation_times_are_no_evidence_if_the_density_is_frozen():
    table = simulated(Condition(100, 5, 2.5, model=Model(speed=0.001)), 8, 60_000)
    assert table["settled"].any() and table["va_error"].isna().all()


def test_fast_particles_get_errors_that_match_the_scatter_between_seeds():
    table = simulated(FAST, 48, 4000)
    assert table["va_error"].notna().all()
    assert table["va_error"].mean() == pytest.approx(table["va"].std(), rel=0.35)


def test_a_trend_is_not_settled_and_a_constant_is():
    assert table_of(correlated(50, 4000) + np.linspace(0, 0.4, 4000))["settled"].mean() < 0.1
    steady = steady_state(np.ones(2000), 10)
    assert steady.settled and (steady.va, steady.binder) == (1, pytest.approx(2 / 3)) and np.isnan(steady.va_error)
    assert not steady_state([0.5], 10).settled and convergence([0.5]).time is None


def test_runs_far_from_steady_are_not_settled_and_have_no_convergence_time():
    condition = Condition(1000, 1000**0.5, 0.1)
    series = [run.va for run in simulate_many(condition, range(4), 500)]
    averages = ensemble_averages(table_of(series, condition))
    assert averages["va"] < 0.6 and np.isnan(averages["convergence_time"])
    assert (averages["settled"], averages["settled_share"], averages["converged_share"]) == (False, 0, 0)
    assert not any(steady_state(va, 1000).settled or convergence(va).time for va in series)


@pytest.mark.parametrize(("condition", "steps"), [(Condition(400, 10, 3), 4000), (Condition(300, 7, 0.1, 5), 1000)])
def test_usual_runs_are_settled(condition, steps):
    averages = ensemble_averages(simulated(condition, 8, steps))
    assert averages["settled"] and averages["converged_share"] == 1


def test_the_same_wander_is_steady_only_after_many_crossings_of_the_box():
    series = correlated(8, 1000)
    assert ensemble_averages(table_of(series))["settled"]
    assert not ensemble_averages(table_of(series, SLOW))["settled"]
    assert not ensemble_averages(table_of(series, Condition(100, 5, 2, 20, FAST.model)))["settled"]


def test_without_its_condition_a_run_is_judged_by_how_early_it_rose():
    noise = correlated(1, 4001)[0]
    assert steady_state(ramp(50, 4000) * noise, 100).settled
    assert not steady_state(ramp(1500, 4000) * noise, 100).settled
    with pytest.raises(FlockcastError, match="condition must be a Condition"):
        convergence(noise, 10)


def test_an_ensemble_shows_a_drift_that_single_runs_hide():
    drifting = table_of(correlated(100, 4000) + np.linspace(0, 0.07, 4000))
    assert drifting["settled"].mean() > 0.8 and not ensemble_averages(drifting)["settled"]
    assert ensemble_averages(table_of(correlated(100, 4000)))["settled"]


def test_runs_on_different_plateaus_are_not_settled_but_a_rare_straggler_does_no_harm():
    plateaus = table_of([level * ramp(100) for level in (0.6, 1, 0.8, 1)])
    assert plateaus["settled"].all() and not ensemble_averages(plateaus)["settled"]
    assert ensemble_averages(table_of([ramp(100)] * 99 + [ramp(1500)]))["settled"]


def test_ensemble_fluctuations_are_those_of_all_samples_together():
    series = correlated(6, 400)
    averages, samples = ensemble_averages(table_of(series)), series[:, 200:]
    assert averages["susceptibility"] == pytest.approx(100 * samples.var())
    assert averages["binder"] == pytest.approx(1 - (samples**4).mean() / (3 * (samples**2).mean() ** 2))
    assert np.isnan(ensemble_averages(table_of(series[:2]))["susceptibility_error"])


@pytest.mark.parametrize("run_count", [3, 4, 8])
def test_two_error_bars_cover_the_true_value(run_count):
    table = table_of(correlated(120 * run_count, 1000))
    truth = ensemble_averages(table)
    groups = pd.DataFrame(ensemble_averages(runs) for _, runs in table.groupby(table.index // run_count))
    for name in ("va", "susceptibility", "binder"):
        deviations = (groups[name] - truth[name]).abs() / groups[f"{name}_error"]
        assert (deviations <= 2).mean() >= 0.92 and (deviations <= 0.25).mean() < 0.45


def test_runs_that_agree_by_chance_keep_the_errors_within_them():
    averages = ensemble_averages(
        simulated(Condition(512, 16, 2.9, model=Model(speed=0.5, update="forward")), 4, 10_000)
    )
    assert averages["susceptibility"] == pytest.approx(3.86, abs=0.01)
    assert abs(averages["susceptibility"] - 5.45) < 3 * averages["susceptibility_error"]  # 5.45 from 64 other seeds


RODS = Model(speed=0.5, update="forward", alignment="nematic")


def test_rods_are_judged_by_nematic_order():
    run = simulate(9216, 96, 1, steps=1000, model=RODS)
    steady, tail = steady_state(run), run.nematic_order[500:]
    assert run.nematic_order[run.times] == pytest.approx(measure_tracks(run, "nematic")["nematic"].to_numpy(), abs=1e-6)
    assert not steady.settled and convergence(run).time is None
    assert (steady.va, steady.order_parameter) == pytest.approx((run.va[500:].mean(), tail.mean()))
    assert steady.susceptibility == pytest.approx(9216 * tail.var())
    with pytest.warns(UserWarning, match="pass the Run"):
        assert not steady_state(run.va, 9216, run.condition).settled


def test_study_of_rods_tabulates_and_draws_nematic_order(study):
    entry = {"N": 200, "L": 10, "eta": [0.5, 1], "model": vars(RODS), "seeds": "0-2", "steps": 1000}
    study.run("results/figures/rods.csv", *study.overlay({"studies": {"rods": entry}}))
    table = pd.read_csv(study / "results/figures/rods.csv")
    samples = np.array(
        [run.nematic_order[500:] for run in simulate_many(Condition(200, 10, 1, 0, RODS), range(3), 1000)]
    )
    assert table.loc[1, ["order_parameter", "susceptibility"]].tolist() == pytest.approx(
        [samples.mean(), 200 * samples.var()]
    )
    panel = scans.study(table, scans.Layout(("eta",)), []).axes[0]
    assert panel.get_ylabel() == "nematic order $S$" and panel.lines[0].get_ydata()[1] == table["order_parameter"][1]


@pytest.mark.parametrize(("speed_law", "fraction"), [("exponential", np.exp(-1.5)), ("power", 0.125)])
def test_crossings_follow_the_speed_law(speed_law, fraction):
    condition = Condition(100, 10, 1, 3, Model(speed=0.5, speed_law=speed_law))
    assert steady_state(np.full(1001, 0.5), 100, condition).crossings == pytest.approx(50 * fraction)


def test_convergence_is_the_first_step_at_the_mean_of_the_last_fifth():
    reached = convergence(ramp(200))
    assert (reached.time, reached.time_99) == (200, 198)
    assert convergence(np.r_[0, np.full(1000, 0.1 + 0.2)]).time == 1


def test_a_late_run_keeps_its_convergence_time_and_a_rising_one_has_none():
    assert convergence(ramp(600)).time == 600 and not steady_state(ramp(600), 10).settled
    assert vars(convergence(ramp(950))) == {"time": None, "time_99": None}


def test_a_few_stragglers_count_as_the_runs_length_and_many_leave_no_mean():
    few, many = (ensemble_averages(table_of([ramp(100)] * count + [ramp(2000)], SLOW)) for count in (9, 3))
    assert (few["convergence_time"], few["converged_share"]) == (190, 0.9)
    assert np.isnan([many["convergence_time"], many["convergence_time_99_error"]]).all()
    assert many["converged_share"] == 0.75


@pytest.mark.parametrize("draw", [study_figure, beta_scan])
@pytest.mark.parametrize(("arrivals", "missing"), [((100, 200, 2000), 1), ((2000, 3000, 4000), 3)])
def test_figures_say_what_is_missing(draw, arrivals, missing):
    key = {"N": 100, "L": 30, "Ly": 30, "rho": 1 / 9, "eta": 2, "variant": "", "x": "beta", "alignment": "polar"}
    rows = [ensemble_averages(table_of([ramp(arrival)], SLOW)) for arrival in arrivals]
    figure = draw(pd.DataFrame(rows).assign(beta=[0, 1, 5], **key))
    figure.draw_without_rendering()
    words = " ".join(text.get_text() for text in figure.findobj(Text))
    assert f"{missing} of 3: no time" in words
    assert ("not shown to be steady" in words) == (draw is study_figure)
    assert ("no error bar" in words) == (draw is study_figure or missing < 3)
    assert all(ax.get_xlim()[1] >= 5 for ax in figure.axes)
