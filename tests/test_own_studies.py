"""A study without the papers: measures of the catalogue and of the user's own, and any parameter as an axis."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from studies import ROOT, Study

import flockcast
from flockcast.cli import main

pytestmark = pytest.mark.xdist_group("own")
OWN_MEASURE = re.search(r"```python\n(.*?)```", (ROOT / "docs/own-code.md").read_text(), re.DOTALL)[1]
MEASURES = ["rotation", "speed", "eastward", "va_histogram"]
CONFIG = {
    "code": {"eastward": "mine.py"},
    "measure_options": {"va_histogram": {"bins": 10}},
    "studies": {
        "mine": {"N": 30, "L": 4, "eta": 1, "beta": 1, "seeds": "0-2", "steps": 40, "times": "10-40by10"}
        | {"model": {"noise": ["angular", "vectorial"]}, "measure": MEASURES}
    },
    "style": {"dpi": 40},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("own") / "study")
    (study / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    (study / "mine.py").write_text(OWN_MEASURE)
    study.run()
    return study


def vectorial_runs():
    condition = flockcast.Condition(30, 4, 1, 1, flockcast.Model(noise="vectorial"))
    return flockcast.simulate_many(condition, range(3), 40, [10, 20, 30, 40])


def test_the_table_has_each_measure_of_each_run(built):
    table, runs = flockcast.load_study("mine", built.folder)
    row, run = table.iloc[4], vectorial_runs()[1]
    assert (row["noise"], row["seed"], row["speed"], len(runs)) == ("vectorial", 1, 0.03, 6)
    assert (runs[4].positions == run.positions).all()
    assert row["eastward"] == pytest.approx((np.cos(run.headings[1:]) > 0).mean())  # t = 10 is in the transient
    assert row["mean_speed"] == pytest.approx(run.speeds[1:].mean())
    assert row["rotation"] == pytest.approx(flockcast.measure_tracks(run, "rotation")["rotation"][1:].mean())
    with pytest.raises(flockcast.FlockcastError, match=r"The tables there are: mine$"):
        flockcast.load_study("other", built.folder)


def test_the_figures_have_the_means_and_errors_of_numbers_and_of_curves(built):
    shares = [(np.cos(run.headings[1:]) > 0).mean() for run in vectorial_runs()]
    row = pd.read_csv(built / "results/figures/mine.csv").set_index("noise").loc["vectorial"]
    assert [row["eastward"], row["eastward_error"]] == pytest.approx([np.mean(shares), pd.Series(shares).sem()])
    curve = pd.read_csv(built / "results/figures/mine_va_histogram.csv").query("variant == 'noise~vectorial'")
    expected = np.histogram([run.va[20:] for run in vectorial_runs()], 10, (0, 1), density=True)[0]
    np.testing.assert_allclose(curve["va_histogram"], expected)


def test_editing_a_users_measure_reruns_just_what_depends_on_it(built, tmp_path):
    copy = built.copy(tmp_path / "copy")
    (copy / "mine.py").write_text(f"# A remark.\n{OWN_MEASURE}")
    assert not copy.planned()
    (copy / "mine.py").write_text(OWN_MEASURE.replace("> 0", "> 0.5"))
    assert copy.planned() == {"compute_measure": 2, "gather": 1, "tabulate": 1, "plot": 1}
    (copy / "mine.py").write_text("import flockcast\n1 / 0\n")
    assert "mine.py, line 2: ZeroDivisionError" in copy.refusal()


def test_the_papers_targets_say_what_is_missing(built):
    assert "no section papers" in built.refusal("claims")


def test_the_command_takes_the_same_measures(built, tmp_path):
    run = vectorial_runs()[0]
    run.to_dataframe().to_csv(tmp_path / "run.csv", index=False)
    wanted = ["--measures", ",".join(MEASURES), "--code", str(built / "mine.py"), "--box", "4"]
    main(["measure", str(tmp_path / "run.csv"), "--out", str(tmp_path / "out.csv"), *wanted])
    table, expected = pd.read_csv(tmp_path / "out.csv"), flockcast.measure_tracks(run, ["rotation", "speed"])
    np.testing.assert_allclose(table[expected.columns], expected)
    np.testing.assert_allclose(table["eastward"], (np.cos(run.headings) > 0).mean(axis=1))
    assert pd.read_csv(tmp_path / "out_va_histogram.csv")["va_histogram"].mean() == pytest.approx(1)
