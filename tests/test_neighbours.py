"""Neighbours in any box, against all pairs."""

import time

import numpy as np
import pytest
import reference_measures as plain
from hypothesis import given, settings
from hypothesis import strategies as st

from flockcast import FlockcastError, contact_clusters, find_neighbours, machine

frames = st.builds(
    lambda box, n, seed, kind: plain.random_flock(box, [n], seed, kind)[0],
    st.sampled_from(plain.BOXES),
    st.sampled_from([1, 2, 16, 17, 60, 200]),
    st.integers(0, 999),
    st.sampled_from(["gas", "clumps", "repeated"]),
)


@settings(max_examples=80)
@given(frames, st.floats(0.01, 9))
def test_neighbours_by_radius_match_all_pairs(frame, radius):
    edges = find_neighbours(frame.positions, frame.box, radius=radius)
    i, j = np.nonzero(plain.distances(frame) < radius)
    assert edges.individuals.tolist() == i.tolist() and edges.neighbours.tolist() == j.tolist()
    np.testing.assert_allclose(edges.displacements, plain.displacements(frame)[i, j], atol=1e-9)


@settings(max_examples=80)
@given(frames, st.integers(1, 40), st.sampled_from([None, 0.7]))
def test_the_nearest_match_all_pairs(frame, nearest, radius):
    edges = find_neighbours(frame.positions, frame.box, nearest=nearest, radius=radius)
    expected = np.sort(plain.distances(frame), axis=1)[:, :nearest]
    listed = expected < (radius or np.inf)
    assert edges.individuals.tolist() == np.nonzero(listed)[0].tolist()
    np.testing.assert_allclose(edges.distances, expected[listed], atol=1e-9)
    pairs = set(zip(edges.individuals, edges.neighbours, strict=True))
    assert len(pairs) == listed.sum() and all(i != j for i, j in pairs)


@pytest.mark.parametrize("rule", [{"radius": 1}, {"nearest": 3}])
def test_nobody_has_no_neighbours(rule):
    assert find_neighbours(np.empty((0, 3)), **rule).displacements.shape == (0, 3)


def test_one_at_just_the_radius_is_no_neighbour():
    assert find_neighbours([[0, 0], [1, 0], [0, 0.5]], radius=1).neighbours.tolist() == [2, 0]


@pytest.mark.parametrize(("width", "radius"), [(0, 1), (1, 50), (1, 0.05)])
def test_a_clump_with_far_outliers_costs_about_as_much_as_a_gas(width, radius):
    random, n = np.random.default_rng(0), 100_000
    gas, clump = random.uniform(0, 300, (n, 2)), random.normal(0, width, (n, 2))
    clump[:100] = random.normal(size=(100, 2)) * np.geomspace(1e3, 1e30, 100)[:, None]

    def seconds(positions, radius):
        started = time.process_time()
        contact_clusters(positions, np.zeros(len(positions)), radius=radius)
        find_neighbours(positions, nearest=1)
        return time.process_time() - started

    seconds(gas[:9], 1)
    assert seconds(clump, radius) < 5 * seconds(gas, 1)


def test_a_radius_in_the_wrong_units_is_refused_before_it_fills_the_memory(monkeypatch):
    monkeypatch.setattr(machine, "_get_physical_memory", lambda: 1e9)
    with pytest.raises(FlockcastError, match="fewer or nearer"):
        find_neighbours(np.random.default_rng(0).random((50_000, 2)), radius=50)


@pytest.mark.parametrize(
    ("positions", "options", "cause"),
    [
        (np.eye(2), {}, "give a radius, or nearest"),
        (np.eye(4), {"radius": 1}, r"\(n, 2\) or \(n, 3\)"),
        ([[0, np.nan]], {"radius": 1}, "NaN"),
        (np.eye(2), {"radius": -1}, "radius must be"),
        (np.eye(2), {"nearest": 0}, "nearest must be"),
        (np.eye(3), {"nearest": 1, "box": (1, 2)}, "one side or three"),
    ],
)
def test_a_bad_search_is_refused(positions, options, cause):
    with pytest.raises(FlockcastError, match=cause):
        find_neighbours(positions, **options)
