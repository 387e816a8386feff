"""A study of release 0.2.0 opens, forecasts the same, and is not simulated again.

stored/release-0.2.0.tar.gz was made by commit 22c1bd3. Never remake it. Its studies `killed` and `killed_rods` were
interrupted after two of their four runs, at step 200 of the third.
"""

import json
import subprocess
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from studies import ROOT, Study
from test_continuing import same

import flockcast
from flockcast.measures.catalogue import Configured, declared_measure
from flockcast.pipeline.layout import block_of, runs_file
from flockcast.pipeline.stages.compute_va import compute_va
from flockcast.pipeline.stages.simulate import simulate
from flockcast.pipeline.stored.migration import flatten_noise_peaks

FINISHED = ("sampled", "rods", "sampled_rods")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    subprocess.run(["tar", "xf", ROOT / "tests/stored/release-0.2.0.tar.gz"], cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    return Study(tmp_path)


def find_checkpoint(study, is_nematic):
    return next(path for path in study.folder.rglob(".unfinished-*") if ("nematic" in str(path)) == is_nematic)


def resume_block(checkpoint):
    block = block_of(str(checkpoint))
    simulate(block, 1, [Configured(declared_measure("eastward", {"eastward": "mine.py"}), {})])
    runs, expected = flockcast.load_runs(runs_file(block)), flockcast.simulate_many(block.condition, range(4), 400)
    assert all(map(same, runs, expected))
    return runs, expected


@pytest.mark.parametrize("network", ["equivariant", "social"])
def test_models_forecast_the_same(stored, network):
    expected = json.loads((stored / "expected_forecasts.json").read_text())[network]
    model = flockcast.load_model(*stored.folder.rglob(f"{network}/model.safetensors"))
    if network == "social":
        forecast = model.forecast(flockcast.read_tracks("walkers.csv"), frame=250, extrapolate=True)
    else:
        forecast = model.forecast(flockcast.simulate(30, 3, eta=0.3, beta=1, seed=77, steps=0))
    actual = forecast.table.to_dict("list") | {"positions": forecast.positions}
    for name in ("t", "predicted", "lower", "upper", "positions"):
        np.testing.assert_allclose(np.ravel(actual[name]), np.ravel(expected[name]), atol=1e-3)


def test_workflow_simulates_nothing(stored):
    before = pd.read_csv("results/tables/sampled.csv")
    assert "simulate" not in stored.planned(*FINISHED, "tiny", "clip")
    printed = stored.run(*(f"results/tables/{name}.csv" for name in FINISHED), "results/figures/rods.png")
    columns = ["va", "susceptibility", "eastward", "nematic", "number_fluctuations_exponent"]
    pd.testing.assert_frame_equal(pd.read_csv("results/tables/sampled.csv")[columns], before[columns])
    rods, sampled_rods = pd.read_csv("results/tables/rods.csv"), pd.read_csv("results/tables/sampled_rods.csv")
    assert "without their nematic order" in printed and rods["binder"].isna().all() and not rods["settled"].any()
    np.testing.assert_allclose(sampled_rods["order_parameter"], sampled_rods["nematic"], atol=0.005)

    (stored / "mine.py").write_text((stored / "mine.py").read_text().replace("A user's measure.", "Edited."))
    stored.use_edited_library("errors.py", new="EDITED = True\n")
    assert "simulate" not in stored.planned("sampled")
    (stored / "thresholds.py").write_text("MIN_X = 1e-12\n")
    assert stored.planned("sampled")["simulate"] == 1


def test_sampled_block_is_extended(stored, capsys):
    block = block_of(str(next(stored.folder.rglob("*band_profile*/run.h5"))))
    sampled = [Configured(declared_measure(name, {"eastward": "mine.py"}), {}) for name in block.sampled]
    simulate(replace(block, steps=300), 1, sampled)
    assert "600 of 900 steps were on disk" in capsys.readouterr().err


@pytest.mark.parametrize("is_nematic", [False, True])
def test_checkpoint_is_resumed(stored, capsys, is_nematic):
    runs, expected = resume_block(find_checkpoint(stored, is_nematic))
    assert "1,000 of 1,600 steps were on disk" in capsys.readouterr().err
    if is_nematic:
        assert np.isnan(runs[2].nematic_order[:200]).all()
        np.testing.assert_array_equal(runs[2].nematic_order[200:], expected[2].nematic_order[200:])


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("fraction", [0.3, 0.5, 0.82])
def test_truncated_checkpoint_is_not_trusted(stored, fraction, is_padded):
    checkpoint = find_checkpoint(stored, is_nematic=False)
    content = checkpoint.read_bytes()
    checkpoint.write_bytes(content[: int(fraction * len(content))].ljust(len(content) * is_padded, b"\0"))
    runs, expected = resume_block(checkpoint)
    assert same(runs[0].extend(5), expected[0].extend(5))


def test_zero_padded_run_is_refused(stored):
    path = next(stored.folder.rglob("*band_profile*/run.h5"))
    with h5py.File(path, "r+") as file:
        file["polarization"][1, 150:] = 0
    with pytest.raises(flockcast.FlockcastError, match="truncated checkpoint: delete it"):
        compute_va(path, "va.parquet", "order.parquet")


def test_samples_of_a_modified_frame_are_stale(stored):
    with h5py.File(next(stored.folder.rglob("*band_profile*/run.h5")), "r+") as file:
        file["samples/nematic"][...] /= 100
    assert stored.planned("sampled")["simulate"] == 1


def test_band_profiles_keep_a_band_and_lose_a_noise_peak():
    x = np.arange(128) - 64
    noise, band = 10 + 2.8 * np.exp(-0.5 * (x / 4) ** 2), 10 + 30 * np.exp(-0.5 * (x / 4) ** 2)
    samples = np.array([[1, *counts, *counts / 2] for counts in (noise, band)])
    converted = flatten_noise_peaks(samples)
    np.testing.assert_allclose(converted[0], [1, *[noise.mean()] * 128, *[noise.mean() / 2] * 128])
    np.testing.assert_array_equal(converted[1], samples[1])
