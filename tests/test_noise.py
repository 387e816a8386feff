"""The random numbers, as the simulator uses them."""

import numpy as np
import pytest
import reference
from scipy import stats

from flockcast import Model, simulate

N = 20_000


def turns(seed, steps=4):
    """Particles without neighbours turn by their noise alone. Scaled to [−1/2, 1/2)."""
    run = simulate(N, 19.0, 2.0, seed=seed, steps=steps, save_at=range(steps + 1), model=Model(radius=0.001))
    return reference.minimum_image(np.diff(run.headings, axis=0), 2 * np.pi) / 2


@pytest.mark.parametrize(
    ("seed", "counter", "step", "expected"),
    [
        (0, 0, 0, (0x6B200159, 0x99BA4EFE)),
        (2**64 - 1, 0xFFFFFFFF, 0xFFFFFFFF, (0x1CB996FC, 0xBB002BE7)),
        (0x03707344_13198A2E, 0x243F6A88, 0x85A308D3, (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_the_reference_generator_gives_random123s_known_answers(seed, counter, step, expected):
    assert tuple(int(word[0]) for word in reference.threefry(seed, [counter], step)) == expected


def test_noise_is_uniform():
    assert stats.kstest(turns(0).ravel(), "uniform", (-0.5, 1)).pvalue > 0.01


def test_noise_is_independent_across_particles_steps_and_adjacent_seeds():
    noise, other = turns(0), turns(1)
    pairs = [
        (noise[:, :-1], noise[:, 1:]),
        (noise[:, :-16], noise[:, 16:]),
        (noise[:-1], noise[1:]),
        (noise, other),
        (noise[1:], other[:-1]),
    ]
    for first, second in pairs:
        counts = np.histogram2d(first.ravel(), second.ravel(), 12, [[-0.5, 0.5]] * 2)[0]
        assert stats.chi2_contingency(counts).pvalue > 0.001


def test_the_start_is_uniform_in_place_and_heading_jointly():
    run = simulate(N, 10, 1, seed=3, steps=0)
    sample = np.column_stack([run.positions[0] / 10, run.headings[0] / (2 * np.pi) + 0.5])
    assert stats.chisquare(np.histogramdd(sample, 8, [[0, 1]] * 3)[0].ravel()).pvalue > 0.01
    assert (run.speeds == 0.03).all()
