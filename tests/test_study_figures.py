"""The figures of studies and of recordings, each from a small table, beside that table."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from drawn import CONDITION, legend, lines, points, spans, ticks, words
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import flockcast
from flockcast.measures.declaration import Axis
from flockcast.papers.scans import beta_scan, noise_and_density
from flockcast.plots import curves, ramps, scans, tracks
from flockcast.plots.paths import paths_panel
from flockcast.plots.snapshots import snapshots

STEADY = ["va", "susceptibility", "binder", "convergence_time", "convergence_time_99", "k", "k_standardized"]
ORDER, LAG = tracks.Quantity("va", "order", (0, 1)), Axis("lag", "the lag", True)


def scanned(**axes):
    """A row for each point of the grid, the last first. No two of its values are alike."""
    grid = pd.DataFrame(product(*axes.values()), columns=list(axes))
    same = CONDITION | {"rho": 4, "x": next(iter(axes)), "runs": 9, "settled": True, "converged_share": 1}
    names = [*STEADY, *(f"{name}_error" for name in STEADY)]
    values = pd.DataFrame(np.random.default_rng(0).uniform(0.1, 0.9, (len(grid), len(names))), columns=names)
    values = values.assign(order_parameter=values["va"], order_parameter_error=values["va_error"])
    same["alignment"] = "polar"
    return grid.assign(**{name: value for name, value in same.items() if name not in axes}).join(values)[::-1]


def assert_scan(bars, rows, x, y):
    assert_allclose(points(bars), rows.sort_values(x)[[x, y, f"{y}_error"]])


def test_a_study_has_a_panel_for_each_quantity_and_a_line_for_each_size():
    table = scanned(eta=[1, 2, 4], N=[100, 400])
    figure = scans.study(table, scans.Layout(("eta", "N")), [("k", "mine")])
    labels = ["order $v_a$", r"susceptibility $\chi$", "Binder cumulant $U$", "convergence time (steps)", "mine"]
    assert [words(ax.get_ylabel()) for ax in figure.axes] == labels
    for ax, name in zip(figure.axes, [*STEADY[:4], "k"], strict=True):
        for bars, n in zip(ax.containers, (100, 400), strict=True):
            assert_scan(bars, table[table["N"] == n], "eta", name)
            assert bars.get_label() == f"$N$ = {n}"
    assert figure.get_suptitle() == r"$L$ = 5, $\beta$ = 0"


@pytest.mark.parametrize(("peak", "stated"), [(2, [r"peak at $\eta$ = 2"]), (4, [])])
def test_a_peak_is_stated_only_inside_the_scan_and_a_doubtful_point_is_hollow(peak, stated):
    table = scanned(eta=[1, 2, 4]).eval(f"susceptibility = -abs(eta - {peak})\nsettled = eta != 2")
    order, susceptibility, *_ = scans.study(table, scans.Layout(("eta",)), []).axes
    assert [text.get_text() for text in susceptibility.texts] == stated
    hollow = [line.get_xydata() for line in order.lines if line.get_markerfacecolor() == "white"]
    assert_allclose(np.concatenate(hollow), table.query("eta == 2")[["eta", "va"]])


@pytest.mark.parametrize(
    ("name", "values", "labels"),
    [("noise", ["angular", "vectorial"], ["angular", "vectorial"]), ("neighbours", [0, 7], ["radius", "7"])],
)
def test_rules_stand_side_by_side_and_no_line_joins_them(name, values, labels):
    table = scanned(**{name: values})
    table["variant"] = [f"{name}~{value}" for value in table[name]]
    ax = scans.study(table, scans.Layout((name,)), []).axes[0]
    assert ticks(ax.xaxis) == dict(enumerate(labels))
    assert_allclose(points(ax.containers[0])[:, :2], np.c_[[0, 1], table["va"][::-1]])
    assert ax.containers[0].lines[0].get_linestyle() == "None"


def test_the_radius_is_not_called_no_neighbours_in_a_legend_or_a_map():
    table, layout = scanned(eta=[1, 2], neighbours=[0, 3, 12]), scans.Layout(("eta", "neighbours"))
    table["variant"] = [f"neighbours~{count}" for count in table["neighbours"]]
    assert legend(scans.study(table, layout, [])) == ["neighbours within $R$", "$n_c$ = 3", "$n_c$ = 12"]
    for ax, name in zip(scans.phase_diagram(table, layout).axes, ("va", "susceptibility"), strict=False):
        assert ticks(ax.yaxis) == {0: "radius", 1: "3", 2: "12"}
        assert_allclose(ax.collections[0].get_coordinates()[:, 0, 1], [-0.5, 0.5, 1.5, 2.5])
        assert_allclose(ax.collections[0].get_array(), table.pivot(index="neighbours", columns="eta", values=name))


def test_a_map_names_the_sizes_that_were_simulated_and_no_others():
    figure = scans.phase_diagram(scanned(eta=[1, 2, 3], N=[500, 2000]), scans.Layout(("eta", "N")))
    assert ticks(figure.axes[0].yaxis) == {500: "500", 2000: "2000"}


def test_rounded_densities_share_the_line_of_the_one_that_was_asked_for():
    table = scanned(L=[3, 7], rho=[0.5, 2.5]).eval("Ly = L\nN = floor(rho * L**2)\nrho = N / L**2")
    figure = scans.study(table, scans.Layout(("L", "rho"), (0.5, 2.5)), [])
    assert legend(figure) == [r"$\rho$ = 0.5", r"$\rho$ = 2.5"] and figure.get_suptitle().endswith("rounded")
    assert_scan(figure.axes[0].containers[1], table.query("rho > 2"), "L", "va")


def test_a_loop_has_both_branches_and_the_area_between_them():
    table = scanned(eta=[1, 2, 4], ramp=["rising", "falling"])
    figure = ramps.loops(table, scans.Layout(("eta", "ramp")))
    for bars, ramp in zip(figure.axes[0].containers, ("rising", "falling"), strict=True):
        assert_scan(bars, table[table["ramp"] == ramp], "eta", "va")
        assert bars.get_label() == rf"$\eta$ {ramp}"
    assert_allclose(spans(figure.axes[0].collections[-1]), table.groupby("eta")["va"].agg(["min", "max"]).reset_index())


def test_curves_and_cluster_sizes_have_a_line_for_each_condition_and_start():
    table = scanned(lag=[1, 2, 4], start=["random", "ordered"]).eval("smallest = lag\nshare = k")
    (ax,), (sizes,) = curves.by_condition(table, LAG, [("va", "mine")]).axes, scans.cluster_sizes(table).axes
    for band, (start, rows) in zip(ax.collections, table.groupby("start", sort=False), strict=True):
        assert_allclose(lines(sizes)[f"{start} start"], rows[["smallest", "share"]])
        x, y, error = rows[["lag", "va", "va_error"]][::-1].to_numpy().T
        assert_allclose(lines(ax)[f"{start} start"], np.c_[x, y])
        assert_allclose(spans(band), np.c_[x, y - error, y + error])
    assert (ax.get_xlabel(), ax.get_xscale(), ax.get_ylabel(), sizes.get_yscale()) == ("the lag", "log", "mine", "log")


def test_wangs_figure_2_has_the_order_and_each_k_that_was_measured():
    by_noise, by_density = scanned(eta=[1, 2, 4]), scanned(rho=[1, 3]).eval("N = 25 * rho")
    axes = noise_and_density(pd.concat([by_noise, by_density.drop(columns=["k", "k_error"])])).axes
    shown = [(by_noise, "eta", ["va"]), (by_noise, "eta", ["k", "k_standardized"])]
    shown += [(by_density, "rho", ["va"]), (by_density, "rho", ["k_standardized"])]
    for ax, (rows, x, names) in zip(axes, shown, strict=True):
        for bars, name in zip(ax.containers, names, strict=True):
            assert_scan(bars, rows, x, name)
    assert [bars.get_label() for bars in axes[1].containers] == ["the paper's features", "standardized features"]
    assert words(axes[2].get_title()) == r"(c) $L$ = 5, $\eta$ = 1, $\beta$ = 0"


def test_lius_figure_3_has_both_times_and_points_at_the_shortest():
    table = scanned(beta=[0, 0.5, 2, 10]).assign(convergence_time=[90, 30, 40, 70])
    (ax,) = beta_scan(table).axes
    bars = {each.get_label(): each for each in ax.containers}
    assert_scan(bars["to the final mean"], table, "beta", "convergence_time")
    assert_scan(bars["to 99% of the final mean"], table, "beta", "convergence_time_99")
    assert [(text.get_text(), text.xy) for text in ax.texts] == [(r"minimum at $\beta$ = 2", (2, 30))]


def test_snapshots_of_runs_share_one_scale_of_speed():
    states = {"panel": [0, 0, 1], "eta": [1, 1, 3], "x": [1, 2, 3], "y": [4, 0, 2], "cluster": [0, 1, 0]}
    states |= {"heading": [0, np.pi / 2, np.pi], "speed": [0.04, 0.02, 0.01], "t": 7, "colour": "k"}
    first, second = snapshots(pd.DataFrame(CONDITION | states)).axes
    drawn = [np.c_[each.get_offsets(), each.U, each.V] for each in (*first.collections, *second.collections)]
    assert_allclose(np.concatenate(drawn), [[1, 4, 1, 0], [2, 0, 0, 0.5], [3, 2, -0.25, 0]], atol=1e-12)
    assert words(first.get_title()) == r"(a) $\eta$ = 1, $t$ = 7, $k$ = 2"


def test_each_recording_has_its_line_in_seconds_and_as_a_curve():
    table = scanned(recording=["_a", "b"], frame=[3, 2, 1]).eval("time = frame / 4\nn = 9 - frame\nlag = 2 * frame")
    order, count = tracks.track_order(table, [ORDER, tracks.Quantity("absent", "")]).axes
    (curve,) = tracks.track_curves(table, LAG, [ORDER]).axes
    for name, rows in table.groupby("recording"):
        for ax, columns in ((order, ["time", "va"]), (count, ["time", "n"]), (curve, ["lag", "va"])):
            assert_allclose(lines(ax)[name], rows[columns])
    assert order.get_xlabel() == "time (s)" and legend(order.figure) == ["b", "_a"]


def test_a_long_recording_is_drawn_as_the_means_and_ranges_of_blocks():
    table = pd.DataFrame({"frame": range(1200), "va": np.tile([0.1, 0.2, 0.9], 400)})
    (ax,), middles = tracks.track_order(table, [ORDER]).axes, np.arange(1, 1200, 3)
    assert_allclose(ax.lines[0].get_data(), [middles, [0.4] * 400])
    assert_allclose(spans(ax.collections[0]).T, [middles, [0.1] * 400, [0.9] * 400])
    assert ax.get_title() == "mean 0.4, in blocks of 3 frames"


def test_a_recordings_mean_without_an_error_is_hollow():
    table = pd.DataFrame({"recording": list("abc"), "n": 9, "va": [0.2, 0.5, 0.7], "va_error": [0.1, np.nan, 0.05]})
    (ax,) = tracks.track_summary(table, [ORDER]).axes
    assert_allclose(points(ax.containers[0]), [[1, 0.2, 0.1], [3, 0.7, 0.05]])
    assert ax.lines[-1].get_xydata().tolist() == [[2, 0.5]] and ax.lines[-1].get_markerfacecolor() == "none"
    assert ticks(ax.xaxis) == {1: "a", 2: "b", 3: "c"}


def test_paths_lead_up_to_the_middle_frame_and_do_not_cross_the_box():
    positions = (np.arange(5)[:, None, None] * [[1, 0], [0, -1]] + [[18.5, 3], [6, 9]]) % 20
    ax = Figure().subplots()
    assert paths_panel("7", flockcast.read_tracks(positions, box=20))(ax) == "recording 7, frame 2"
    steps, arrows = ax.collections
    expected = [[18.5, 3, 19.5, 3], [6, 9, 6, 8], [19.5, 3, 20.5, 3], [6, 8, 6, 7]]
    assert_allclose(np.reshape(steps.get_segments(), (-1, 4)), expected)
    assert_allclose(np.c_[arrows.get_offsets(), arrows.U, arrows.V], [[0.5, 3, 1, 0], [6, 7, 0, -1]])
