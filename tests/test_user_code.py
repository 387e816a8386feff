"""A user's measure cannot disturb other measures or jobs, whatever it modifies, draws, imports or starts."""

import subprocess
import sys
import tarfile

import numpy as np
import pandas as pd
import pytest
import yaml
from recorded import TABLE, saved

import flockcast
from flockcast.measures.catalogue import Configured, declared_measure
from flockcast.pipeline.keys import Block
from flockcast.pipeline.simulating.recording import Recording
from flockcast.pipeline.stages.simulate import simulate

STUDY = {"N": 30, "L": 4, "eta": 1, "seeds": "0-1", "steps": 40}
HEADER = "import multiprocessing\nimport numpy as np\nimport flockcast\n"
POOL = """
def square(value):
    return value * value

@flockcast.measure("pooled", takes="frames")
def pooled(tracks):
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        return pool.map(square, tracks.counts.tolist())
"""


def configure_study(study, name, code, **config):
    (study / "mine.py").write_text(HEADER + code)
    (study / "config.yaml").write_text(yaml.safe_dump({"code": {name: "mine.py"}, "style": {"dpi": 30}} | config))


@pytest.mark.parametrize("takes", ["frame", "frames", "stretch"])
def test_measure_modifies_only_its_copy(takes):
    @flockcast.measure("shrunk", takes=takes)
    def shrink(data):
        for values in (data.positions, data.directions, data.speeds, data.identities):
            values[...] = values // 100
        return np.zeros(len(data)) if takes == "frames" else 0

    run, untouched = (flockcast.simulate(100, 10, steps=5) for _ in range(2))
    names = ["nearest_neighbour", "va", "speed"]
    table = flockcast.measure_tracks(run, [shrink, *names])
    pd.testing.assert_frame_equal(table[names], flockcast.measure_tracks(untouched, names)[names])
    pd.testing.assert_frame_equal(run.to_dataframe(), untouched.to_dataframe())


def test_measure_sees_frames_in_order_on_any_thread_count():
    times = []

    @flockcast.measure("calls so far", cost=lambda n: 1)
    def count_calls(frame):
        times.append(frame.time)
        return np.sort(np.tile(frame.speeds, 1000)).size and len(times)  # the sort releases the GIL

    table = flockcast.measure_tracks(flockcast.simulate(100, steps=50, save_at=range(51)), count_calls, threads=4)
    assert table["count_calls"].tolist() == list(range(1, 52))


def test_modifying_measure_leaves_other_samples_intact(study):
    code = '@flockcast.measure("a")\ndef a_shrink(frame):\n    frame.positions[:] /= 100\n    return 0\n'
    sampled = STUDY | {"measure": ["a_shrink", "nearest_neighbour"], "every": 20}
    configure_study(study, "a_shrink", code, studies={"mine": sampled})
    study.run("results/tables/mine.csv")
    expected = flockcast.measure_tracks(flockcast.simulate(30, 4, 1, steps=40, save_at=[20, 40]), "nearest_neighbour")
    actual = pd.read_csv(study / "results/tables/mine.csv")["nearest_neighbour"][0]
    assert actual == pytest.approx(expected["nearest_neighbour"].mean())


def test_global_state_does_not_reach_the_next_job(study):
    code = '@flockcast.measure("calls")\ndef calls(frame):\n'
    code += '    np.calls = getattr(np, "calls", 0) + 1\n    return np.calls\n'
    configure_study(
        study, "calls", code, studies={"mine": STUDY | {"seeds": 0, "eta": [1, 2, 3, 4, 5], "measure": "calls"}}
    )
    study.run("results/tables/mine.csv")
    assert pd.read_csv(study / "results/tables/mine.csv")["calls"].tolist() == [1] * 5


def test_package_edit_reruns_and_is_archived(study):
    (study / "helpers").mkdir()
    (study / "helpers/__init__.py").write_text("from .consts import SCALE\n")
    (study / "helpers/consts.py").write_text("SCALE = 1\n")
    (study / "plot.py").write_text("OFFSET = 0\n")  # also the name of one of the workflow's scripts
    code = 'from helpers import SCALE\nfrom plot import OFFSET\n@flockcast.measure("scaled")\n'
    code += "def scaled(frame):\n    return SCALE + OFFSET\n"
    saved(study.folder, TABLE, "fish.csv")
    tracks = {"fish": {"path": "fish.csv", "measure": "scaled"}}
    configure_study(study, "scaled", code, studies={"mine": STUDY | {"measure": "scaled"}}, tracks=tracks)
    study.run("archive")
    with tarfile.open(study / "results/archive.tar.gz") as archive:
        assert {f"flockcast-archive/helpers/{name}.py" for name in ("__init__", "consts")} < set(archive.getnames())
    (study / "helpers/consts.py").write_text('"""A docstring."""\nSCALE = 1\n')
    assert not study.planned("studies")
    (study / "helpers/consts.py").write_text("SCALE = 20\n")
    study.run("results/tables/mine.csv", "results/tables/fish.csv")
    assert all((pd.read_csv(study / f"results/tables/{name}.csv")["scaled"] == 20).all() for name in ("mine", "fish"))


@pytest.mark.parametrize("draw", ["np.random.random()", "np.random.default_rng().integers(2)"])
def test_random_measure_resumes_and_extends(tmp_path, monkeypatch, capsys, draw):
    (tmp_path / "mine.py").write_text(f'{HEADER}@flockcast.measure("noisy")\ndef noisy(frame):\n    return {draw}\n')
    sampled = [Configured(declared_measure("noisy", {"noisy": str(tmp_path / "mine.py")}), {})]
    key = "N~30/L~4/eta~1/beta~0/seed~0-1/steps~{}/every~24/measure~noisy"

    def interrupt(recording, checkpoint):
        if recording.seed == 1 and checkpoint().time == 48:
            recording.file.keep(1, checkpoint())
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Recording, "pause", interrupt)
        simulate(Block.parse(key.format(96)), 1, sampled, tmp_path)
    simulate(Block.parse(key.format(96)), 1, sampled, tmp_path)
    simulate(Block.parse(key.format(120)), 1, sampled, tmp_path)
    printed = capsys.readouterr().err
    assert "144 of 192 steps were on disk" in printed and "192 of 240 steps were on disk" in printed


@pytest.mark.parametrize("method", [None, "fork", "spawn"])
def test_pool_in_a_measure_on_the_command_line(tmp_path, method):
    (tmp_path / "mine.py").write_text(HEADER + POOL.format(method=method))
    arguments = ["measure", saved(tmp_path, TABLE, "fish.csv"), "--code", "mine.py", "--measures", "pooled"]
    command = [sys.executable, "-c", "from flockcast.cli import main; main()", *arguments, "--out", "out.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["pooled"].tolist() == (table["n"] ** 2).tolist()


@pytest.mark.parametrize("method", [None, "spawn"])
def test_pool_in_a_measure_in_the_workflow(study, method):
    saved(study.folder, TABLE, "fish.csv")
    config = {
        "studies": {"mine": STUDY | {"measure": "pooled"}},
        "tracks": {"fish": {"path": "fish.csv", "measure": "pooled"}},
    }
    configure_study(study, "pooled", POOL.format(method=method), **config)
    with study.start("results/tables/mine.csv", "results/tables/fish.csv") as process:
        try:
            printed = process.communicate(timeout=180)[0]
        finally:
            process.kill()
    assert process.returncode == 0, printed
    assert pd.read_csv(study / "results/tables/mine.csv")["pooled"].tolist() == [900, 900]
