"""Blocks on disk: checkpoints, reuse of other blocks, samples, and memory that does not grow with the steps."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from test_continuing import same

from flockcast import (
    Condition,
    FlockcastError,
    load_runs,
    measure_curve,
    measure_tracks,
    read_tracks,
    simulate_many,
    steady_state,
)
from flockcast.dynamics.engine import Engine
from flockcast.dynamics.spelling import parse_condition
from flockcast.measures.catalogue import Configured, declared_measure
from flockcast.measures.statistics import stretch
from flockcast.measures.statistics.series import autocorrelation_times
from flockcast.pipeline.keys import Block, StartKey
from flockcast.pipeline.layout import runs_file
from flockcast.pipeline.simulating import recording
from flockcast.pipeline.simulating.replay import replay
from flockcast.pipeline.stages.compute_measure import compute_measure
from flockcast.pipeline.stages.compute_va import compute_va
from flockcast.pipeline.stages.simulate import simulate, simulate_leg
from flockcast.pipeline.stored.unfinished import steps_done
from flockcast.storage.files import file_digest

KEY = "N~300/L~10/eta~2/beta~0"


class Blocks:
    """A study folder, and a count of the steps that were simulated for its blocks."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.steps, self.dies_after = folder, 0, np.inf
        advance = Engine.advance

        def counted(engine, steps):
            if engine.grid.n == 300 and engine.time + steps > 100:  # neither a probe nor a replay
                if self.steps >= self.dies_after:
                    raise KeyboardInterrupt
                self.steps += steps
            return advance(engine, steps)

        monkeypatch.setattr(Engine, "advance", counted)

    def make(self, key, options={}, threads=1):  # noqa: B006
        block, self.steps = Block.parse(f"{KEY}/{key}"), 0
        simulate(block, threads, sampled(block, options), self.folder)
        self.spent = self.steps
        return self.folder / runs_file(block)


def sampled(block, options):
    return [Configured(declared_measure(name, {}), options.get(name, {})) for name in block.sampled]


def unbroken(path):
    block = Block.parse(path.parent.as_posix().partition("results/runs/")[2])
    fresh = simulate_many(block.condition, block.seeds, block.steps, block.times, start=block.start.kind)
    return all(map(same, load_runs(path), fresh))


@pytest.fixture
def blocks(tmp_path, monkeypatch):
    return Blocks(tmp_path, monkeypatch)


@pytest.fixture
def hurried(monkeypatch):
    """A clock on which a second passes at every look."""
    ticks = itertools.count()
    monkeypatch.setattr(recording.time, "monotonic", lambda: next(ticks))


def test_more_steps_go_on_from_a_stored_block_and_fewer_are_cut_from_it(blocks):
    blocks.make("seed~0-2/steps~1003/t~500_700_1003")
    for key, most_steps in [
        ("seed~1-2/steps~1500/t~500_1500", 2 * (497 + 8)),
        ("seed~0-1/steps~900/t~700", 0),
        ("seed~0/steps~1003/t~1003", 0),
        ("seed~2-3/steps~1200", 1200),
    ]:
        path = blocks.make(key, threads=2)
        assert blocks.spent <= most_steps and unbroken(path), key


@pytest.mark.parametrize("other", ["seed~0/steps~400/t~300", "start~ordered/seed~0/steps~400", "seed~1/steps~400"])
def test_a_block_takes_nothing_from_one_that_lacks_its_runs_or_states(blocks, other):
    blocks.make("seed~0/steps~400/rerun~1")
    blocks.make("seed~0/steps~400/t~200")
    assert unbroken(blocks.make(other)) and blocks.spent >= 300


def test_a_block_takes_nothing_from_one_that_another_simulator_made(blocks, monkeypatch):
    with monkeypatch.context() as edit:
        edit.setattr(Block, "noise_seed", lambda block, seed: seed + 1)
        blocks.make("seed~0/steps~400")
    assert unbroken(blocks.make("seed~0/steps~500"))


def test_a_stored_run_can_be_extended_in_python(blocks):
    (run,) = load_runs(blocks.make("start~ordered/seed~4/steps~11"))
    assert same(run.extend(9), *simulate_many(run.condition, [4], 20, [20], start="ordered"))


@pytest.mark.parametrize("torn", [False, True])
def test_a_killed_block_keeps_its_finished_runs_and_goes_on_from_its_checkpoint(blocks, hurried, torn):
    key = "seed~0-2/steps~4000/t~0-4000by200/every~40/measure~band_profile+nematic"
    blocks.dies_after = 6000
    with pytest.raises(KeyboardInterrupt):
        blocks.make(key)
    block = Block.parse(f"{KEY}/{key}")
    folder = (blocks.folder / runs_file(block)).parent
    first, second, third = steps_done(folder, block)
    assert (first, third) == (4000, 0) and 1000 < second < 2200
    if torn:  # the second run's first slot
        (unfinished,) = folder.iterdir()
        with unfinished.open("rb+") as file:
            file.seek(256 + 3 * 8 + 2 * 4 * (8 + 6 * 300) + 1000)
            file.write(b"torn")
    blocks.dies_after = np.inf
    resumed = blocks.make(key)
    assert (
        blocks.spent <= (7500 if torn else 8000 - second) and list(folder.iterdir()) == [resumed] and unbroken(resumed)
    )
    digest = file_digest(resumed)
    assert file_digest(blocks.make(key)) == digest and blocks.spent > 11_000  # one that exists is made afresh


@pytest.mark.parametrize("damage", ["truncate", "zero", "flip"])
def test_damaged_checkpoint_file_gives_the_uninterrupted_block(blocks, hurried, damage):
    key = "seed~0-3/steps~600/t~0-600by200/every~40/measure~nematic"
    expected = file_digest(path := blocks.make(key))
    path.unlink()
    blocks.dies_after = 1300
    with pytest.raises(KeyboardInterrupt):
        blocks.make(key)
    (unfinished,), blocks.dies_after = path.parent.iterdir(), np.inf
    content = unfinished.read_bytes()
    for offset in np.linspace(0, len(content) - 1, 24).astype(int):
        damaged = {"truncate": b"", "zero": bytes(4096), "flip": bytes([content[offset] ^ 1])}[damage]
        rest = b"" if damage == "truncate" else content[offset + len(damaged) :]
        unfinished.write_bytes(content[:offset] + damaged + rest)
        assert file_digest(blocks.make(key)) == expected, offset
        assert damage != "flip" or blocks.spent < 1700  # one run at most is lost
        path.unlink()


def test_nematic_order_survives_checkpoints_and_reuse(tmp_path, hurried):
    key = "alignment~nematic/N~300/L~10/eta~1/beta~0/seed~0/steps~{0}/t~0-{0}by40"
    simulate_leg(Block.parse(key.format(400)), 1, [], 8, tmp_path / "1.done", tmp_path)
    for block in (Block.parse(key.format(steps)) for steps in (400, 600, 200)):
        simulate(block, 1, study=tmp_path)
        (run,) = load_runs(tmp_path / runs_file(block))
        (expected,) = simulate_many(block.condition, [0], block.steps + 7)
        np.testing.assert_array_equal(run.extend(7).nematic_order, expected.nematic_order)


def test_legs_stop_at_their_time_and_lose_nothing(blocks, hurried):
    key = "seed~0-1/steps~2000/t~0-2000by40"
    block, reached = Block.parse(f"{KEY}/{key}"), []
    for leg in range(3):
        simulate_leg(block, 1, [], 25, blocks.folder / f"{leg}.done", blocks.folder)
        reached.append(steps_done((blocks.folder / runs_file(block)).parent, block).sum())
    assert blocks.steps <= reached[2] and 0 < reached[0] < reached[1] < reached[2] < 4000
    assert unbroken(blocks.make(key)) and blocks.spent <= 4000 - reached[2]


CURVES = ["band_profile", "correlation", "number_fluctuations", "pair_distribution"]


def test_samples_give_what_saved_states_would_also_after_more_steps(blocks, tmp_path):
    names = "+".join(sorted([*CURVES, "contacts", "k", "rotation"]))
    blocks.make(f"seed~0/steps~250/every~20/measure~{names}")
    path = blocks.make(f"seed~0/steps~400/every~20/measure~{names}")
    assert blocks.spent <= 158 and not len(load_runs(path)[0].times)
    (run,) = simulate_many(Condition(300, 10, 2), [0], 400, range(0, 401, 20))
    for name in names.split("+"):
        compute_measure(path, Configured(declared_measure(name, {}), {}), tmp_path / "table.parquet", 1)
        found = pd.read_parquet(tmp_path / "table.parquet")
        if name in CURVES:
            expected = measure_curve(run.tracks[10:], name).to_dataframe().drop(columns="x")
        else:
            expected = measure_tracks(run, name).rename(columns={"frame": "t"}).drop(columns="n")
        np.testing.assert_allclose(found[expected.columns].astype(float), expected.astype(float), rtol=1e-6, atol=1e-9)


def test_samples_are_stale_only_if_the_measure_would_give_others(blocks):
    path = blocks.make("seed~0/steps~40/every~20/measure~contacts")
    block = Block.parse(f"{KEY}/seed~0/steps~40/every~20/measure~contacts")
    assert replay(str(path), None, sampled(block, {}))
    assert not replay(str(path), None, sampled(block, {"contacts": {"contact_angle": 3.1}}))


def test_memory_does_not_grow_with_the_steps_or_the_saved_states(tmp_path):
    def peak(steps):
        block = Block.parse(f"N~16/L~4/eta~3/beta~0/seed~{steps}/steps~{steps}/t~0-{steps}by1000")
        tracemalloc.start()
        simulate(block, 1, study=tmp_path)
        compute_va(tmp_path / runs_file(block), tmp_path / "va.parquet", tmp_path / "order.parquet")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most, block

    (short, _), (long, block) = peak(2 * stretch.SLAB - 288), peak(8 * stretch.SLAB - 152)
    assert long < 1.3 * short
    (run,), order = load_runs(tmp_path / runs_file(block)), pd.read_parquet(tmp_path / "order.parquet").iloc[0]
    tail = run.va[len(run.va) // 2 :]
    assert (pd.read_parquet(tmp_path / "va.parquet")["va"] == run.va).all()
    assert (order["va"], order["susceptibility"]) == pytest.approx((tail.mean(), 16 * tail.var()), rel=1e-12)
    assert order["autocorrelation_time"] == pytest.approx(autocorrelation_times(tail[None])[0], rel=0.1)
    assert order["va_error"] == steady_state(run.va, 16, run.condition).va_error


@pytest.mark.parametrize(
    ("after", "spelled"),
    [
        ((0.5,), "0.5"),
        ((0.6, 0.61, 0.62, 0.63, 0.63, 0.62, 0.61, 0.6), "0.6to0.63by0.01_0.63to0.6by0.01"),
        ((0, 1e-05, 0.1, 0.2, 0.3, 0.4, 2, 2), "0_1e-05_0.1to0.4by0.1_2_2"),
    ],
)
def test_a_ramps_past_has_one_short_spelling(after, spelled):
    assert StartKey("ordered", after).spelled_after == spelled and StartKey.parse("ordered", spelled).after == after


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("start~random/seed~0/steps~9", "one spelling"),
        ("start~band/seed~0/steps~9", "start~ is followed by"),
        ("after~1/seed~0/steps~9", "add t~9"),
        ("after~0to6by1e-09/seed~0/steps~9/t~9", "length of a ramp"),
        ("seed~0/steps~9/every~3", "go together"),
        ("seed~0/steps~9/every~10/measure~k", "only 9 steps"),
        ("seed~0/steps~10000000/every~1/measure~k", "raise every to 10"),
    ],
)
def test_a_wrong_key_is_refused(key, cause):
    with pytest.raises(FlockcastError, match=cause):
        Block.parse(f"{KEY}/{key}")


def test_tracks_read_from_a_block_with_another_start_name_its_condition(blocks):
    tracks = read_tracks(blocks.make("start~ordered/seed~0/steps~10/t~0_10"))
    assert parse_condition(tracks.law.key) == Condition(300, 10, 2)
