"""Memory limits, huge values and the locale."""

import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from recorded import TABLE, saved
from studies import Study

import flockcast
from flockcast import FlockcastError, machine
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.keys import parse_times, spell_times

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.mark.skipif(sys.platform != "linux", reason="macOS does not enforce these limits")
@pytest.mark.parametrize(("kind", "flag"), [("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")])
def test_ulimit_refuses_a_simulation(kind, flag):
    code = f"import flockcast, resource; resource.setrlimit(resource.{kind}, (2 * 10**9,) * 2)\n"
    process = subprocess.run(
        [sys.executable, "-c", code + "flockcast.simulate(9, steps=2 * 10**8)"], capture_output=True
    )
    assert f"FlockcastError: this simulation needs about 3.2 GB of memory, and ulimit {flag}" in process.stderr.decode()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "2000000000", "job/step/memory.max": "max"}),
        ("3:cpu:/other\n2:memory:/job", {"memory/job/memory.limit_in_bytes": "2000000000"}),
        ("0::/outside/the/container", {"memory.max": "2000000000"}),
    ],
)
def test_cgroup_limit_refuses_a_simulation(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    limit = machine._read_cgroup_limit(tmp_path / "membership", tmp_path)
    monkeypatch.setattr(machine, "_read_cgroup_limit", lambda: limit)
    with pytest.raises(FlockcastError, match=r"cgroup of this job or container allows 2\.0 GB"):
        flockcast.simulate(9, steps=2 * 10**8)


def test_too_many_times_are_refused_before_they_are_listed():
    study = {"N": 9, "L": 3, "eta": 1, "seeds": 0, "steps": 9_000_000, "measure": "speed", "times": "0-9000000by1"}
    tracemalloc.start()
    with pytest.raises(ValueError, match="at most 1,000,001 times"):
        Config.model_validate({"studies": {"mine": study}})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e7


@pytest.mark.parametrize(
    ("times", "text"),
    [
        (range(500, 1001, 10), "500-1000by10"),
        ([0, 500, 510, 520, 530], "0_500_510_520_530"),
        ([0, *range(500, 1001, 10), 1005], "0_500-1000by10_1005"),
    ],
)
def test_times_round_trip(times, text):
    assert spell_times(times) == text and parse_times(text, 2000) == tuple(times)


def test_documented_times_with_msd(study):
    entry = {"N": 9, "L": 3, "eta": 1, "seeds": 0, "steps": 1000, "measure": "msd", "times": "500-1000by10"}
    assert study.planned("mine", *study.overlay({"studies": {"mine": entry}}))["compute_measure"] == 1


@pytest.mark.parametrize("value", [1.7e308, -3.4e38])
def test_huge_coordinate_is_refused(value):
    run = flockcast.simulate(30, 5, steps=20, save_at=range(21))
    table, positions = run.to_dataframe(), run.tracks.positions.copy()
    table.loc[40, "x"] = positions[40, 0] = value
    with pytest.raises(FlockcastError, match=r"x is .*, and the limit is ±1e\+15"):
        flockcast.read_tracks(table)
    with pytest.raises(FlockcastError, match="beyond the limit"):
        flockcast.fit_model(replace(run.tracks, positions=positions))
    table.loc[40, "x"] = np.inf
    assert len(flockcast.read_tracks(table, box=5)) == 21


def test_command_in_an_ascii_locale(tmp_path):
    path = tmp_path / "run.csv"
    flockcast.simulate(30, 5, 6, steps=300, save_at=range(301)).to_dataframe().to_csv(path, index=False)
    for arguments in (["measure", path, "--box", "5", "--features", "none"], ["fit", path, "--box", "5"]):
        command = [sys.executable, "-c", "from flockcast.cli import main; main()", *arguments]
        assert "±" in subprocess.check_output(command, env=os.environ | ASCII_LOCALE).decode()


def test_workflow_in_an_ascii_locale(tmp_path):
    study = Study(tmp_path / "study")
    saved(study.folder, TABLE, "fish.csv")
    entries = {"studies": {"mine": {"N": 9, "L": 3, "eta": 1, "seeds": 0, "steps": 20}}, "style": {"dpi": 30}}
    study.variables = ASCII_LOCALE
    process = study.start("studies", *study.overlay(entries | {"tracks": {"fish": {"path": "fish.csv"}}}))
    printed = process.communicate()[0]
    assert process.returncode == 0 and "Traceback" not in printed, printed
