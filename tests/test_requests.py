"""Paths asked for on the command line, and requests that are refused."""

import os

import numpy as np
import pandas as pd
import pytest
from studies import QUICK, Study

import flockcast
from flockcast.plots.style import describe, split_key

KEY = "results/runs/N~60/L~4/eta~0.3/beta~1"


def test_any_key_can_be_requested_without_being_in_the_config(study):
    study.run(f"{KEY}/seed~7/steps~20/va.parquet")
    table = pd.read_parquet(study / f"{KEY}/seed~7/steps~20/va.parquet")
    assert (table["va"] == flockcast.simulate(60, 4, 0.3, 1, 7, 20).va).all()
    assert table.loc[0, ["N", "L", "eta", "beta", "seed"]].tolist() == [60, 4, 0.3, 1, 7]
    model = "results/forecasts/liu/N~60/L~4/eta~0.3/beta~1/seed~500-519/gn_active/test~0-4/predictions.parquet"
    assert study.planned(model).keys() == {"simulate", "compute_va", "build_graphs", "train_gn", "predict"}


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (f"{KEY}.0/seed~7/steps~20/run.h5", "write N~60/L~4/eta~0.3/beta~1/seed~7/steps~20 in place"),
        (f"{KEY}/seed~7/run.h5", "no steps~"),
        (f"{KEY}/seed~7/steps~20/k-paper.parquet", "saves no states"),
        (f"{KEY}/seed~7/steps~1000000000/t~0-1000000000by1/run.h5", "at most 1,000,001 times"),
        ("results/runs/N~300000/L~300/eta~1/beta~0/seed~0/steps~1/t~1/k-paper.parquet", "N from 4 to 200,000"),
        ("results/runs/N~3/L~3/eta~1/beta~0/seed~0/steps~1/t~1/particles-k.parquet", "N from 4 to 200,000"),
        ("results/forecasts/liu/N~60/L~4/eta~1/beta~1/seed~50-150/gn_active/model.safetensors", "overlap"),
        ("results/runs/N~900000000/L~15000/eta~1/beta~0/seed~0-9/steps~100/t~0-100by1/run.h5", "GB of memory"),
    ],
)
def test_a_bad_request_gets_one_clear_message(study, path, cause):
    assert cause in study.refusal(path)
    assert not list(study.folder.glob("results/runs/**/*.h5"))


def test_tracks_that_are_replaced_by_an_older_file_are_measured_again(study):
    tracks, overlay = study / "fish.csv", study.overlay({"tracks": {"fish": {"path": "fish.csv", "features": "none"}}})
    for angle, age, va in ((0, 10**9, 1), (2, 10**8, 0.5403)):
        tracks.write_text(f"id,x,y,angle\n1,0,0,0\n2,1,1,{angle}\n")
        os.utime(tracks, (age, age))
        study.run("results/tables/fish.csv", *overlay)
        assert pd.read_csv(study / "results/tables/fish.csv")["va"].item() == pytest.approx(va, abs=1e-4)


def test_a_bad_config_stops_before_any_job(study):
    assert "papers.liu3.stpes: unknown key; did you mean steps?" in study.refusal(
        *study.overlay({"papers": {"liu3": {"stpes": 5}}})
    )
    assert not (study / "results").exists()


def test_names_and_paths_stay_text(study):
    (study / "run{1}.csv").write_text("id,x,y,angle\n1,0,0,0\n2,1,1,2\n")
    overlay = study.overlay({"tracks": {"run_": {"path": "run{1}.csv", "features": "none"}}})
    study.run("studies", *overlay)
    assert pd.read_csv(study / "results/tables/run_.csv")["va"].item() == pytest.approx(0.5403, abs=1e-4)
    assert "ERROR" not in study.run("studies", *overlay, "--report", "report.html")
    assert "problematic" not in (study / "report.html").read_text().partition("Tracks <tt")[2][:300] != ""
    own_table = study.overlay({"tracks": {"run_": {"path": "results/tables/run_.csv"}}})
    assert "would overwrite" in study.refusal("studies", *own_table)


def test_a_new_study_has_a_default_target_and_room_for_the_users_rules(study):
    with (study / "Snakefile").open("a") as file:
        file.write('\nrule mine:\n    output: "{study}.txt"\n    params: config["style"]["dpi"]\n')
        file.write('    shell: "echo {params} > {output}"\n')
    assert study.planned(*study.overlay({"style": {"dpi": 50}}, QUICK[1]))["plot"] == 14
    for dpi in (50, 60):  # Snakemake's own triggers still work
        study.run("notes.txt", *study.overlay({"style": {"dpi": dpi}}))
        assert (study / "notes.txt").read_text() == f"{dpi}\n"


def test_another_directory_is_run_with_its_own_config(study):
    other = Study(study.folder.with_name("other"))
    text = (other / "config.yaml").read_text()
    mine = "studies: {mine: {N: 9, L: 3, eta: 1, seeds: 0, steps: 10}}"
    (other / "config.yaml").write_text(text.replace("studies: {}", mine))
    assert study.planned("studies", "--directory", other.folder)["gather"] == 1


def test_only_a_training_on_cuda_asks_for_a_gpu(study):
    model = "results/forecasts/liu/N~60/L~4/eta~1/beta~1/seed~500-519/gn_active/model.safetensors"
    for device, gpus in (("auto", 0), ("cuda", 1)):
        overlay = study.overlay({"forecasts": {"liu": {"networks": {"gn_active": {"device": device}}}}})
        assert f"gpu={gpus}" in study.run(model, *overlay, "-n")


def test_two_variants_in_a_task_are_scored_apart(study):
    grids = [{"N": 20, "L": 3, "eta": 1}, {"N": 20, "L": 3, "eta": 1, "model": {"speed": 0.5}}]
    task = {"conditions": grids, "times": [3], "train": "0-9", "validation": "10-19", "test": "20-29"}
    overlay = study.overlay({"forecasts": {"two": task | {"networks": {"cdgnet": {"updates": 2, "width": 4}}}}})
    study.run("results/tables/scores_two.csv", *overlay)
    scores = pd.read_csv(study / "results/tables/scores_two.csv").query("forecaster == 'training_mean'")
    for variant, speed in (("papers", 0.03), ("speed~0.5", 0.5)):
        runs = flockcast.simulate_many(flockcast.Condition(20, 3, 1, 0, flockcast.Model(speed)), range(30), 3)
        va = np.array([run.va[3] for run in runs])
        row = scores.set_index("variant").loc[variant]
        assert row["mae"] == pytest.approx(np.abs(va[20:] - va[:10].mean()).mean())
    assert describe(scores.iloc[1], split_key(scores)[0]) == r"$v_\mathrm{max}$ = 0.5"
