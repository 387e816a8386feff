"""The measures that are curves, against plain versions and known values."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import reference_measures as plain
from hypothesis import given, settings
from hypothesis import strategies as st

from flockcast import Box, FlockcastError, Model, measure_curve, measure_tracks, simulate
from flockcast.measures import loop
from flockcast.measures.pairs import by_distance

CURVES = ["correlation", "pair_distribution", "number_fluctuations", "band_profile", "msd"]
boxes, seeds = st.sampled_from(plain.BOXES), st.integers(0, 999)
periodic_boxes = st.sampled_from([box for box in plain.BOXES if all(box.periodic)])
head_counts = st.lists(st.sampled_from([2, 6, 17, 90]), min_size=1, max_size=3)


def gas(box, n, frames, seed=0):
    random, shape = np.random.default_rng(seed), (frames, n, box.dimensions)
    return plain.flock(random.random(shape) * box.sides, plain.unit(random.normal(size=shape)), box)


@settings(max_examples=50)
@given(boxes, head_counts, seeds, st.sampled_from(["gas", "clumps", "repeated"]), st.integers(1, 20), st.floats(0.3, 9))
def test_correlation_matches_all_pairs(box, counts, seed, kind, bins, reach):
    tracks = plain.random_flock(box, counts, seed, kind)
    curve = measure_curve(tracks, "correlation", bins=bins, reach=reach)
    expected = plain.correlation(tracks, np.linspace(0, reach, bins + 1))
    np.testing.assert_allclose(curve.values["correlation"], [1, *expected], atol=1e-9)
    np.testing.assert_allclose(curve.x, [0, *(np.arange(bins) + 0.5) * reach / bins])


def test_the_products_of_all_fluctuations_sum_to_zero():
    curve = measure_curve(plain.random_flock(plain.BOXES[0], [300], 0), "correlation", bins=1, reach=100)
    assert 300 + 300 * 299 * curve.values["correlation"][1] == pytest.approx(0, abs=1e-8)


def test_the_correlation_length_of_a_wave_is_the_first_zero_of_a_bessel_function():
    tracks = gas(Box.periodic_of(20), 2000, 2)
    phases = tracks.positions[:, 0] * 2 * np.pi / 20
    curve = measure_curve(replace(tracks, directions=np.column_stack([np.cos(phases), np.sin(phases)])), "correlation")
    assert curve.numbers["correlation_length"] == pytest.approx(2.4048 * 20 / (2 * np.pi), rel=0.01)


def test_correlation_length_of_one_frame_is_right_or_absent():
    curves = [measure_curve(simulate(400, 10, 2, seed=seed), "correlation") for seed in range(24)]
    lengths = np.array([curve.numbers["correlation_length"] for curve in curves])
    assert np.isfinite(lengths).mean() > 0.5 and np.nanmin(lengths) > 1.5
    assert np.nanmean(lengths) == pytest.approx(2.95, abs=0.3)


def test_gas_has_no_correlation_length():
    curves = (measure_curve(gas(Box.periodic_of(10), 400, 1, seed), "correlation") for seed in range(50))
    assert np.isnan([curve.numbers["correlation_length"] for curve in curves]).all()


@pytest.mark.parametrize(("save_at", "first_frame"), [([0, 40, 50, 100], 2), ([0, 40], 0)])
def test_curve_of_a_run_leaves_out_the_transient(save_at, first_frame):
    run = simulate(100, 5, steps=100, save_at=save_at)
    expected = measure_curve(run.tracks[first_frame:], "pair_distribution").values["pair_distribution"]
    np.testing.assert_array_equal(measure_curve(run, "pair_distribution").values["pair_distribution"], expected)
    np.testing.assert_array_equal(measure_tracks(run, "pair_distribution")["pair_distribution"], expected)


@pytest.mark.parametrize("sides", [(10, 10), (40, 5), (5, 5, 5)])
def test_band_profile_of_a_gas_is_flat(sides):
    profile = measure_curve(gas(Box.periodic_of(sides, len(sides)), 300, 1500), "band_profile", bins=32)
    assert profile.values["band_profile"] * np.prod(sides) / 300 == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_band_profile_matches_leaving_out_each_individual(seed):
    positions, bins = np.random.default_rng(seed).random((60, 2)) * 8, 32
    windings = np.array([(1, 0), (2, -1), (2, 1)])  # within 30° of the heading, which is along x
    slices, x = np.floor(windings @ positions.T / 8 * bins).astype(int) % bins, np.arange(bins) - bins // 2
    gaussian, expected = np.exp(-2 * (np.pi / 32 * np.arange(bins // 2 + 1)) ** 2), np.zeros(bins)
    for individual in range(60):
        counts = [np.bincount(each, minlength=bins) for each in np.delete(slices, individual, axis=1)]
        wave = np.square(counts).sum(axis=1).argmax()
        peak = np.fft.irfft(np.fft.rfft(counts[wave]) * gaussian).round(9).argmax()
        own_count = np.eye(bins)[slices[wave, individual]]
        expected += np.interp(peak + x * np.hypot(*windings[wave]), np.arange(bins), own_count, period=bins)
    curve = measure_curve(plain.flock([positions], [[[1, 0]] * 60], 8), "band_profile", bins=bins)
    np.testing.assert_allclose(curve.values["band_profile"], expected * bins / 64, atol=1e-9)


def test_equal_headings_have_no_correlation():
    tracks = gas(Box.periodic_of(5), 70, 1)
    curve = measure_curve(replace(tracks, directions=np.tile([0.6, 0.8], (70, 1))), "correlation")
    assert np.isnan([*curve.values["correlation"], curve.numbers["correlation_length"]]).all()


@settings(max_examples=30)
@given(periodic_boxes, head_counts, seeds, st.integers(1, 20))
def test_pair_distribution_matches_all_pairs(box, counts, seed, bins):
    tracks, edges = plain.random_flock(box, counts, seed), np.linspace(0, min(box.sides) / 2, bins + 1)
    shells = np.diff(np.pi * edges**2 if box.dimensions == 2 else 4 / 3 * np.pi * edges**3)
    ideal = sum(n * (n - 1) for n in counts) * shells / np.prod(box.sides)
    found = measure_curve(tracks, "pair_distribution", bins=bins).values["pair_distribution"]
    np.testing.assert_allclose(found, plain.pair_counts(tracks, edges) / ideal)


@pytest.mark.parametrize("periodic", [(1, 1), (0, 1), (0, 0), (1, 1, 1), (0, 1, 0), (0, 0, 0)])
def test_pair_distribution_of_a_poisson_gas_is_one_between_walls_too(periodic):
    tracks = gas(Box((5, 6, 7)[: len(periodic)], periodic), 1000, 12)
    assert measure_curve(tracks, "pair_distribution", bins=5).values["pair_distribution"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("d", [2, 3])
def test_pair_distribution_of_a_uniform_ball_is_its_overlap_with_itself(d):
    cube = np.random.default_rng(0).uniform(-1, 1, (40, 3000, d))
    curve = measure_curve(plain.flock([each[(each**2).sum(axis=1) < 1] for each in cube]), "pair_distribution", bins=20)
    low, high = curve.x - curve.x[0], curve.x + curve.x[0]
    mean_distances = d / (d + 1) * (high ** (d + 1) - low ** (d + 1)) / (high**d - low**d)
    s = np.minimum(mean_distances / 2, 1)
    overlap = 2 / np.pi * (np.arccos(s) - s * np.sqrt(1 - s**2)) if d == 2 else 1 - 1.5 * s + 0.5 * s**3
    assert s[-1] == 1 and curve.values["pair_distribution"] == pytest.approx(overlap, abs=0.015)


@settings(max_examples=20)
@given(periodic_boxes, st.lists(st.integers(40, 400), min_size=1, max_size=3), seeds)
def test_number_fluctuations_match_histograms(box, counts, seed):
    tracks = plain.random_flock(box, counts, seed)
    curve = measure_curve(tracks, "number_fluctuations")
    grids = [np.rint(np.multiply(box.sides, across) / min(box.sides)).astype(int) for across in range(2, 21)]
    by_windows = {grid.prod(): grid for grid in grids}
    expected = [plain.count_deviation(tracks, by_windows[round(np.mean(counts) / mean)]) for mean in curve.x]
    np.testing.assert_allclose(curve.values["number_fluctuations"], expected)


@pytest.mark.parametrize("sides", [(9, 9), (20, 7), (5, 5, 5)])
def test_number_fluctuations_of_a_poisson_gas_are_the_root_of_the_mean(sides):
    curve = measure_curve(gas(Box.periodic_of(sides, len(sides)), 2000, 200), "number_fluctuations")
    assert curve.values["number_fluctuations"] == pytest.approx(np.sqrt(curve.x), rel=0.08)
    assert curve.numbers["number_fluctuations_exponent"] == pytest.approx(0.5, abs=0.01)


def test_number_fluctuations_of_two_phases_are_giant():
    tracks = gas(Box.periodic_of(8), 20_000, 1)
    curve = measure_curve(replace(tracks, positions=tracks.positions * [0.5, 1]), "number_fluctuations", fit_from=20)
    assert curve.numbers["number_fluctuations_exponent"] == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(
    ("sides", "windings"),
    [((40, 40), (1, 0)), ((40, 10), (-1, 0)), ((40, 40), (1, -1)), ((40, 40), (2, 1)), ((9, 9, 40), (0, 0, -1))],
)
def test_band_profile_finds_a_band_wherever_it_is(sides, windings):
    """A wave of density that is steeper on one side, and ordered only on its crest."""
    random, box, wave = np.random.default_rng(0), Box.periodic_of(sides, len(sides)), np.divide(windings, sides)

    def shape(phases):
        return 1.2 + np.cos(phases) + np.sin(2 * phases) / 4

    positions, directions = [], []
    for frame in gas(box, 20_000, 30):
        phases = 2 * np.pi * (frame.positions @ wave + random.random())
        kept = random.uniform(0, 2.4, len(phases)) < shape(phases)
        positions.append(frame.positions[kept])
        directions.append(np.where(np.cos(phases)[:, None] > 0, plain.unit(wave), frame.directions)[kept])
    curve = measure_curve(plain.flock(positions, directions, box), "band_profile", bins=64)
    phases = 2 * np.pi * np.linalg.norm(wave) * curve.x + np.arcsin((3**0.5 - 1) / 2)  # where the shape peaks
    assert curve.values["band_profile"] * np.prod(sides) / 20_000 == pytest.approx(shape(phases) / 2.4, abs=0.05)
    clear = np.abs(np.cos(phases)) > 0.5
    assert curve.values["band_order"][clear] == pytest.approx(1.0 * (np.cos(phases[clear]) > 0), abs=0.15)


@settings(max_examples=30)
@given(periodic_boxes, st.lists(st.integers(30, 200), min_size=1, max_size=3), seeds)
def test_band_profile_of_a_stream_along_the_longest_side_is_a_shifted_histogram(box, counts, seed):
    axis, random = np.argmax(box.sides), np.random.default_rng(seed)
    side, shifts = box.sides[axis], random.integers(0, 16, len(counts))
    positions = [random.random((n, box.dimensions)) * box.sides for n in counts]
    for each, shift in zip(positions, shifts, strict=True):
        each[::2, axis] = (shift + 0.5) * side / 16
    tracks = plain.flock(positions, [np.eye(box.dimensions)[[axis] * n] for n in counts], box)
    histograms = [np.histogram(each[:, axis], 16, (0, side))[0] for each in positions]
    expected = np.mean([np.roll(each, 8 - shift) for each, shift in zip(histograms, shifts, strict=True)], axis=0)
    found = measure_curve(tracks, "band_profile", bins=16).values["band_profile"]
    np.testing.assert_allclose(found, expected * 16 / np.prod(box.sides), atol=1e-9)


@settings(max_examples=40)
@given(boxes, st.lists(st.integers(1, 2), min_size=2, max_size=14), seeds)
def test_msd_matches_all_pairs_of_frames_despite_gaps(box, intervals, seed):
    random, times = np.random.default_rng(seed), np.cumsum(intervals)
    walks = random.uniform(-0.02, 0.02, (len(times), 30, box.dimensions)).cumsum(axis=0)
    seen = [random.permutation(30)[: random.integers(10, 31)] for _ in times]
    tracks = plain.flock([walk[ids] for walk, ids in zip(walks, seen, strict=True)], None, box, times, seen)
    curve, expected = (
        measure_curve(replace(tracks, positions=box.wrap(tracks.positions)), "msd"),
        plain.msd_by_lag(tracks),
    )
    np.testing.assert_allclose(curve.values["msd"], [expected[lag] for lag in curve.x])
    assert curve.x[-1] == times[-1] - times[0]


def test_msd_of_straight_motion_many_times_around_the_box():
    run = simulate(1, 3, 0, steps=2000, save_at=range(0, 2001, 20))
    curve = measure_curve(run, "msd", longest_lag=1500)
    assert curve.x[[0, -1]].tolist() == [20, 1500]
    assert curve.values["msd"] == pytest.approx((0.03 * curve.x) ** 2, rel=1e-4)


def test_msd_at_full_noise_is_that_of_a_random_walk():
    run = simulate(1000, 5, 2 * np.pi, steps=200, save_at=range(201), model=Model(speed=0.5))
    curve = measure_curve(run, "msd", longest_lag=50)
    assert curve.values["msd"] == pytest.approx(0.25 * curve.x, rel=0.04)


def test_msd_takes_a_clock_that_jitters():
    times = np.round(np.arange(100) / 30, 3)
    curve = measure_curve(plain.flock([[[frame**2, 0]] for frame in range(100)], times=times), "msd")
    assert curve.values["msd"][0] == pytest.approx(np.mean(np.diff(np.arange(100) ** 2) ** 2))


def test_msd_does_not_guess_the_way_of_one_who_was_long_missing():
    seen = [np.array([0] if 2 < time < 9 else [0, 1]) for time in range(12)]
    tracks = plain.flock([[[time % 10, 0]] * len(ids) for time, ids in enumerate(seen)], box=10, identities=seen)
    curve = measure_curve(tracks, "msd")
    assert curve.values["msd"] == pytest.approx(curve.x**2)


def test_msd_refuses_frames_that_cannot_be_unwrapped():
    with pytest.raises(FlockcastError, match=r"10 steps apart.* top speed 0.5 .* less than 10 steps"):
        measure_curve(simulate(5, 10, 1, steps=11, save_at=[0, 1, 11], model=Model(speed=0.5)), "msd")


@pytest.mark.parametrize("box", [plain.BOXES[0], plain.BOXES[5]])
def test_va_histogram_matches_numpys(box):
    tracks = plain.random_flock(box, [3, 5, 8] * 20, 0)
    expected = np.histogram([plain.va(frame) for frame in tracks], 10, (0, 1), density=True)[0]
    assert measure_curve(tracks, "va_histogram", bins=10).values["va_histogram"] == pytest.approx(expected)


def test_va_histogram_at_full_noise_has_rayleighs_mean():
    curve = measure_curve(simulate(100, 5, 2 * np.pi, steps=8000), "va_histogram", bins=200)
    assert np.mean(curve.x * curve.values["va_histogram"]) == pytest.approx(np.sqrt(np.pi / 400), rel=0.03)


@pytest.mark.parametrize("name", CURVES)
def test_runs_of_a_condition_share_their_x_and_threads_change_no_bit(name, monkeypatch):
    run, other = (simulate(300, 9, 2, seed=seed, steps=50, save_at=range(0, 51, 5)) for seed in (0, 1))
    whole = measure_curve(run, name)
    assert whole.x.tolist() == measure_curve(other, name).x.tolist()
    monkeypatch.setattr(loop, "_ROWS_A_PIECE", 1000)
    monkeypatch.setattr(by_distance, "_SECONDS_A_CALL", 1e-4)
    one, many = (measure_curve(run, name, threads=threads).values[name] for threads in (1, 8))
    np.testing.assert_array_equal(one, many)
    np.testing.assert_allclose(one, whole.values[name], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "box", "frames", "options", "cause"),
    [
        ("correlation", 4, 1, {"bins": 0}, "bins must be"),
        ("correlation", 4, 1, {"reach": 0}, "reach must be"),
        ("pair_distribution", 4, 1, {"reach": 2.1}, "half the shortest side"),
        ("number_fluctuations", 4, 1, {}, "4 individuals or more"),
        ("number_fluctuations", None, 1, {}, "periodic"),
        ("band_profile", (4, np.inf), 1, {}, "periodic"),
        ("msd", None, 1, {}, "two frames"),
        ("msd", None, 3, {"longest_lag": 0.5}, "longest_lag is 0.5"),
    ],
)
def test_a_curve_that_cannot_be_measured_is_refused(name, box, frames, options, cause):
    with pytest.raises(FlockcastError, match=cause):
        measure_curve(plain.flock([np.eye(2)] * frames, [np.eye(2)] * frames, box), name, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["correlation", "pair_distribution"])
def test_one_alone_has_no_pairs(name):
    assert np.isnan(measure_curve(plain.flock([[[1, 2]]], [[[1, 0]]]), name).values[name]).all()


def test_declaring_the_measures_imports_nothing_slow():
    code = """
import sys
from flockcast.measures.catalogue import BUILT_IN, find_measure
list(map(find_measure, BUILT_IN))
sys.exit(", ".join({"numba", "scipy", "pandas"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
