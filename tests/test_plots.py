"""The numbers that are drawn, read back from matplotlib's artists."""

import itertools
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from drawn import legend, words
from matplotlib.figure import Figure
from PIL import Image

import flockcast
from flockcast import FlockcastError, Model, animate, plot_measure, plot_snapshot
from flockcast.measures.catalogue import BUILT_IN, find_measure
from flockcast.plots import scans
from flockcast.plots.headings import heading_colours
from flockcast.plots.style import logarithmic_axes
from flockcast.tracks.tracks import Units


@pytest.fixture
def ax():
    return Figure((9, 6)).subplots()


@pytest.fixture(scope="module")
def run():
    return flockcast.simulate(60, 8, 1, 2, steps=20, save_at=range(0, 21, 5), model=Model(speed=0.5, update="forward"))


@pytest.fixture(scope="module")
def walkers():
    """Four who walk east, north, west and south from the origin, for 6 frames. The last frame has no headings."""
    return flockcast.read_tracks((3 + np.arange(6.0))[:, None, None] * [[1, 0], [0, 1], [-1, 0], [0, -1]])


def test_a_runs_arrows_are_its_positions_and_velocities(run, ax):
    (arrows,) = plot_snapshot(run, 10, ax).collections
    np.testing.assert_allclose(arrows.get_offsets(), run.positions[2])
    velocities = run.speeds[2] * np.exp(1j * run.headings[2])
    np.testing.assert_allclose(arrows.U + 1j * arrows.V, velocities / run.speeds[2].max())
    np.testing.assert_allclose(arrows.get_facecolor(), heading_colours().to_rgba(run.headings[2]))
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_aspect()) == ((0, 8), (0, 8), 1)
    stated = r"$N$ = 60, $L$ = 8, $\eta$ = 1, $\beta$ = 2 $v_\mathrm{max}$ = 0.5, forward update, $t$ = 10"
    assert words(ax.get_title("left")) == stated


@pytest.mark.parametrize("colour", ["contacts", "k", "k_standardized"])
def test_each_cluster_that_is_measured_has_a_colour_of_its_own(run, ax, colour):
    (arrows,) = plot_snapshot(run, ax=ax, colour=colour).collections
    count = flockcast.measure_tracks(run, colour)[colour].iloc[-1]
    assert len(np.unique(arrows.get_facecolor(), axis=0)) == count > 1
    assert ax.get_title("left").endswith(f" {count}")


def test_recorded_tracks_show_their_last_headings_in_their_own_units(walkers, ax):
    tracks = replace(walkers, units=Units("$^$"))
    (arrows,) = plot_snapshot(tracks, ax=ax, y_down=True).collections
    np.testing.assert_allclose(arrows.get_offsets(), [[7, 0], [0, 7], [-7, 0], [0, -7]])
    np.testing.assert_allclose(arrows.U + 1j * arrows.V, [1, 1j, -1, -1j])
    assert ax.yaxis_inverted() and arrows.angles == "xy"
    assert (ax.get_title("left"), ax.get_xlabel()) == ("frame 4", r"$x$ (\$^\$)")
    ax.figure.draw_without_rendering()


def test_one_without_a_heading_is_a_dot(walkers, ax):
    (dots,) = plot_snapshot(walkers, 5, ax).collections
    assert not hasattr(dots, "U")
    np.testing.assert_allclose(dots.get_offsets(), walkers[5].positions)


def test_tracks_in_3d_are_projected(ax):
    positions = np.arange(4.0)[:, None, None] * [[3, 0, 4], [0, 5, 0], [0, 0, -5]] + [[0, 0, 0], [50, 0, 0], [99, 0, 0]]
    (arrows,) = plot_snapshot(flockcast.read_tracks(positions), 1, ax, plane="xz").collections
    np.testing.assert_allclose(arrows.get_offsets(), positions[1][:, [0, 2]])
    np.testing.assert_allclose(arrows.U + 1j * arrows.V, [0.6 + 0.8j, 0, -1j])
    assert ax.get_ylabel() == "$z$"


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_measure_is_drawn_with_the_values_that_it_gives(run, ax, name):
    if find_measure(name).against:
        curve = flockcast.measure_curve(run, name)
        expected = curve.x, curve.values[name]
    elif name == "va":
        expected = np.arange(21), run.va
    else:
        expected = run.times, flockcast.measure_tracks(run, name)[name].to_numpy(float)
    (line,) = plot_measure(run, name, ax).lines
    np.testing.assert_array_equal(line.get_data(), expected)
    assert words(ax.get_ylabel()) == find_measure(name).labels[name]
    assert ax.get_ylim()[1] >= np.nanmax(expected[1])


def test_a_curve_takes_options_and_states_its_summary(run, ax):
    curve = flockcast.measure_curve(run, "correlation", bins=7)
    assert len(plot_measure(run, "correlation", ax, bins=7).lines[0].get_xdata()) == 8
    assert legend(ax) == [f"correlation length: {curve.numbers['correlation_length']:.3g}"]
    assert repr(curve).startswith("<Curve: correlation at 8 points, correlation_length ")


def test_a_line_breaks_at_a_frame_without_a_value(walkers, ax):
    np.testing.assert_allclose(plot_measure(walkers, "va", ax).lines[0].get_ydata(), [0, 0, 0, 0, 0, np.nan])
    assert ax.get_xlabel() == "frame"


def test_the_legend_states_what_differs_between_lines_and_the_title_the_rest(ax):
    for eta in (1, 3):
        plot_measure(flockcast.simulate(30, 4, eta, steps=5), "va", ax)
    assert legend(ax) == [r"$\eta$ = 1", r"$\eta$ = 3"]
    assert ax.get_title("left") == r"$N$ = 30, $L$ = 4, $\beta$ = 0"


def test_titles_and_legends_state_a_start_that_is_not_like_a_random_one(ax):
    runs = [flockcast.simulate(100, 4, 2, steps=30, start=start) for start in ("random", "ordered")]
    for run in [*runs, flockcast.simulate(box=4, steps=2, start=runs[1])]:
        plot_measure(run, "va", ax)
    assert legend(ax) == ["disordered start", "ordered start", "partly ordered start"]
    titles = [words(plot_snapshot(run, ax=ax).get_title("left")) for run in runs]
    assert "start" not in titles[0] and titles[1].endswith(" ordered start, $t$ = 30")


def test_two_measures_share_axes_without_one_hiding_or_naming_the_other(run, ax):
    plot_measure(run, "spread", ax)
    plot_measure(run, "va", ax)
    assert (legend(ax), ax.get_ylabel()) == (["spread", "order $v_a$"], "")
    assert ax.get_ylim()[1] > ax.lines[0].get_ydata().max() > 2
    with pytest.raises(FlockcastError, match=r"these axes have time .* along x, and this measure has lag"):
        plot_measure(run, "msd", ax)


def test_a_users_labels_are_shown_as_text(run, ax):
    @flockcast.measure("cost in $^$")
    def cost(frame):
        return frame.time

    plot_measure(run, cost, ax, label="_trial $1$")
    ax.figure.draw_without_rendering()
    assert (ax.get_ylabel(), legend(ax)) == (r"cost in \$^\$", [r"_trial \$1\$"])


def test_a_movie_shows_each_frame_beside_the_order_so_far(run, tmp_path):
    before, movie = dict(matplotlib.rcParams), animate(run, every=2)
    flock, curve = movie.figure.axes[:2]
    movie.show_frame(1)
    (arrows,), (whole, past, now) = flock.collections, curve.lines
    np.testing.assert_allclose(arrows.get_offsets(), run.positions[2])
    assert (whole.get_ydata() == run.va).all() and (past.get_ydata() == run.va[:11]).all()
    assert now.get_xydata().tolist() == [[10, run.va[10]]]
    movie.save(tmp_path / "a $b.gif", dpi=30)
    with Image.open(tmp_path / "a $b.gif") as saved:
        assert saved.n_frames == len(movie) == 3
    assert "base64," in movie._repr_html_()
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda run, _: plot_snapshot(run, 11), "no frame at 11: the nearest is 10"),
        (lambda run, _: plot_snapshot(run, colour="red"), "colour is one of heading, k,"),
        (lambda run, _: plot_snapshot(run, plane="xz"), "plane is xy in 2D"),
        (lambda run, _: plot_snapshot(run, ax=Figure()), "ax must be"),
        (lambda run, _: plot_snapshot(run.to_dataframe()), "give a Run, or Tracks"),
        (lambda run, _: plot_snapshot(run.tracks[:0]), "no frames to draw"),
        (lambda _, tracks: plot_snapshot(tracks, colour="contacts"), "needs a contact_radius"),
        (lambda _, tracks: plot_measure(tracks, "k"), "k has no value on these tracks"),
        (lambda run, _: plot_measure(run, "contacts", column="size"), "it has contacts, largest_share"),
        (lambda run, _: animate(run, every=0), "every must be"),
        (lambda run, _: animate(run).save("flock.avi"), "ends in .gif or .mp4"),
        (lambda *_: animate(flockcast.simulate(2, 3, steps=4001, save_at=range(4002))), "raise every to 3"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_its_cause(run, walkers, call, cause):
    with pytest.raises(FlockcastError, match=cause):
        call(run, walkers)


def test_the_colours_of_headings_close_a_circle_and_stand_out_from_white():
    colours = heading_colours().to_rgba(np.linspace(-np.pi, np.pi, 256))[:, :3]
    linear = np.where(colours > 0.04045, ((colours + 0.055) / 1.055) ** 2.4, colours / 12.92)
    contrast = 1.05 / (linear @ [0.2126, 0.7152, 0.0722] + 0.05)
    assert contrast.min() > 2.9
    assert np.abs(colours[0] - colours[-1]).max() < 0.02
    assert np.linalg.norm(colours - np.roll(colours, 128, axis=0), axis=1).min() > 0.5  # opposite headings


def test_a_maps_cells_lie_at_their_values():
    points = pd.DataFrame(itertools.product([1, 2, 5], [0.25, 1, 4, 16]), columns=["eta", "rho"])
    table = points.assign(N=100 * points["rho"], L=10, Ly=10, beta=0, variant="noise~vectorial", settled=True)
    table = table.assign(order_parameter=table["rho"] / table["eta"] / 16, susceptibility=1, alignment="polar")
    figure = scans.phase_diagram(table.sample(frac=1, random_state=0), scans.Layout(("eta", "rho")))
    (mesh,) = figure.axes[0].collections
    corners = mesh.get_coordinates()
    np.testing.assert_allclose(corners[0, :, 0], [0.5, 1.5, 3.5, 6.5])
    np.testing.assert_allclose(corners[:, 0, 1], [0.125, 0.5, 2, 8, 32])
    np.testing.assert_allclose(mesh.get_array(), np.outer([0.25, 1, 4, 16], [1, 1 / 2, 1 / 5]) / 16)
    assert figure.axes[0].get_yscale() == "log" and figure.get_suptitle().endswith("vectorial noise")


@pytest.mark.parametrize(("high", "labels"), [(15, ["1", "10", "2", "5"]), (150, ["$10^{0}$", "$10^{1}$", "$10^{2}$"])])
def test_a_logarithmic_axis_names_few_ticks(ax, high, labels):
    logarithmic_axes(ax)
    ax.set_xlim(1, high)
    shown = [each for each in ax.get_xticklabels(which="both") if 1 <= each.get_position()[0] <= high]
    assert [each.get_text() for each in shown if each.get_text()] == labels
