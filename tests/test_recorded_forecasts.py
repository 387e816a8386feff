"""Forecasts of recorded tracks, from the config to the figures, on flocks whose rules are known."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from matplotlib import pyplot
from PIL import Image
from studies import ROOT, Study

import flockcast
from flockcast import FlockcastError, load_model, read_tracks
from flockcast.cli import main
from flockcast.forecast.networks.building import build_network
from flockcast.forecast.outputs import list_outputs
from flockcast.forecast.recorded.footage import Footage
from flockcast.forecast.recorded.frames import FrameStarts
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.planning.deposit import resolved_config, select_results
from flockcast.pipeline.planning.plan import Plan
from flockcast.pipeline.stages.build_track_graphs import build_track_graphs
from flockcast.pipeline.stages.train_gn import train_gn

pytestmark = pytest.mark.xdist_group("recorded forecasts")
RADIUS, SIDE, MODEL = 15, 120, "results/forecasts/fish/social/model.safetensors"
BRIEF = {"updates": 3, "width": 8, "batch_particles": 100}
CONFIG = {
    "papers": None,
    "code": {"height": "mine.py"},
    "tracks": {"school": {"path": "school.csv", "box": SIDE}, "apart": {"path": "apart.csv", "box": SIDE}},
    "forecasts": {
        "fish": {
            "train": "school",
            "targets": ["va", "positions", "height"],
            "times": [1, 4],
            "networks": {"social": {"updates": 250, "width": 32, "batch_particles": 400, "members": 8}},
        },
        "strangers": {
            "train": "apart",
            "times": [1, 4],
            "networks": {"social": {"updates": 100, "width": 32, "batch_particles": 400}, "gn_active": BRIEF},
        },
    },
    "style": {"dpi": 40},
}
MINE = """import flockcast

@flockcast.measure("height", takes="frames")
def height(tracks):
    return tracks.means(tracks.directions[:, 1])
"""


def recorded(radius, steps=2500):
    """Vicsek particles as a tracker sees them: positions alone, with some lost."""
    model = flockcast.Model(speed=2, radius=radius, update="forward")
    run = flockcast.simulate(16, SIDE, 2, steps=steps, save_at=range(steps + 1), model=model)
    table = run.tracks.to_dataframe()[["frame", "id", "x", "y"]]
    return table[np.random.default_rng(0).random(len(table)) > 0.01]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("recorded") / "study")
    recorded(RADIUS).to_csv(study / "school.csv", index=False)
    recorded(0.01).to_csv(study / "apart.csv", index=False)
    (study / "mine.py").write_text(MINE)
    (study / "config.yaml").write_text(yaml.safe_dump(CONFIG, sort_keys=False))
    study.run("forecast_skill")
    return study


@pytest.fixture(scope="module")
def model(built):
    return load_model(built / MODEL, "cpu", measures=built / "mine.py")


@pytest.fixture(scope="module")
def tracks(built):
    return read_tracks(built / "school.csv", box=SIDE)


def test_the_network_beats_the_baselines_by_its_neighbours_and_its_intervals_hold(built):
    scores = pd.read_csv(built / "results/tables/scores_fish.csv").set_index(["target", "forecaster", "t"]).sort_index()
    assert set(scores.loc["va"].index.get_level_values(0)) == {
        "social",
        "training_mean",
        "persistence",
        "autoregression",
    }
    errors = scores.loc["positions", "mae"].unstack()[1]
    assert errors["persistence"] == pytest.approx(2, abs=1e-3) and errors.idxmin() == "social"
    assert errors["social"] < 0.97 * min(errors[["social_alone", "linear_past", "constant_velocity"]])
    ours = scores.xs("social", level="forecaster")
    assert (ours["vs_baseline"] < 1.03).all() and ours["coverage"].between(0.82, 0.97).all()
    strangers = pd.read_csv(built / "results/tables/scores_strangers.csv").query("target == 'positions' and t == 1")
    errors = strangers.set_index("forecaster")["mae"]
    assert errors["social"] == pytest.approx(errors["social_alone"], rel=0.02) and "gn_active" in errors


def test_the_response_shows_the_radius_and_nothing_for_strangers(built):
    curves = {}
    for name in CONFIG["forecasts"]:
        table = pd.read_csv(built / f"results/figures/response_{name}.csv")
        curves[name] = table.query("panel == 'distance'").set_index("distance")
    alignment = curves["fish"]["alignment"]
    assert alignment[alignment > alignment[: RADIUS / 2].mean() / 2].index.max() == pytest.approx(RADIUS, rel=0.25)
    assert alignment[: RADIUS / 2].min() > 20 and alignment[2 * RADIUS :].abs().max() < 5
    assert curves["strangers"][["attraction", "alignment"]].abs().max().max() < 3


def test_any_frame_is_forecast_as_in_the_workflow_whatever_comes_after_it(built, model, tracks):
    expected = pd.read_parquet(built / "results/forecasts/fish/social/test/predictions.parquet").query("frame == 2200")
    forecast = model.forecast(tracks, frame=2200)
    columns = ["predicted", "lower", "upper"]
    np.testing.assert_allclose(forecast.table[columns], expected[columns], atol=1e-4)
    cut = model.forecast(read_tracks(recorded(RADIUS).query("frame <= 2200"), box=SIDE))
    assert cut.table.round(6).equals(forecast.table.round(6)) and np.allclose(cut.positions, forecast.positions)
    true = flockcast.measure_tracks(forecast.outcome_in(tracks), "va").set_index("frame")["va"]
    np.testing.assert_allclose(true[[2201, 2204]], expected.query("target == 'va'")["true"])
    assert np.isfinite(model.forecast(tracks, frame=1).va).all()


def test_the_ensemble_is_tracks_that_move_and_scatter_as_the_truth_does(model, tracks):
    forecasts = [model.forecast(tracks, frame=frame) for frame in range(2000, 2400, 40)]
    member = forecasts[0].ensemble[0]
    assert member.times.tolist() == list(range(2000, 2005)) and len(forecasts[0].ensemble) == 8
    assert (member[0].positions == tracks[2000].positions).all() and member.speeds[-16:].mean() == pytest.approx(
        2, rel=0.15
    )
    scatter, misses = [], []
    for forecast in forecasts:
        one, other = (each[-1] for each in forecast.ensemble[:2])
        true = forecast.outcome_in(tracks)[-1]
        both = np.isin(one.identities, true.identities), np.isin(true.identities, one.identities)
        scatter.append(np.hypot(*one.box.displacement(one.positions, other.positions).T).mean())
        misses.append(np.hypot(*one.box.displacement(one.positions[both[0]], true.positions[both[1]]).T).mean())
    assert np.mean(scatter) == pytest.approx(np.mean(misses), rel=0.25)


def test_forecasts_turn_with_the_flock_and_do_not_depend_on_the_order_of_its_rows(model, tracks):
    table = recorded(RADIUS).query("frame <= 100")
    turned = table.assign(x=SIDE - table["y"], y=table["x"], id=-table["id"]).sort_values(["frame", "id"])
    one, other = (model.forecast(read_tracks(each, box=SIDE)) for each in (table, turned))
    np.testing.assert_allclose(other.va, one.va, atol=1e-4)
    np.testing.assert_allclose(other.velocities[:, ::-1], one.velocities[..., ::-1] * [-1, 1], atol=1e-3)


def test_a_model_prints_as_one_line(model):
    shown = repr(model)
    assert shown.startswith("<TrainedModel of recordings: va, ") and "positions at t = " in shown and len(shown) < 100


def test_tracks_unlike_the_trainings_are_refused(built, model, tracks):
    table = recorded(RADIUS, 100)
    for arguments, options, cause in [
        ([read_tracks(table, box=30 * SIDE, scale=30)], {}, "the mean distance .* was"),
        ([read_tracks(table.query("frame % 2 == 0"), box=SIDE)], {}, "frames are 2 apart"),
        ([read_tracks(table.query("id < 3"), box=SIDE)], {}, "head count is 3"),
        ([tracks], {"frame": 0}, "two frames or more"),
        ([tracks], {"frame": 7.5}, "the nearest is 7"),
        ([tracks[0].positions, np.zeros(16)], {}, "give it Tracks"),
    ]:
        with pytest.raises(FlockcastError, match=cause):
            model.forecast(*arguments, **options)
    forecast = model.forecast(read_tracks(table.query("id == 3"), box=SIDE), extrapolate=True)
    assert (
        np.isnan(forecast.interval).all() and np.isnan(forecast.radii).all() and np.isfinite(forecast.positions).all()
    )
    with pytest.raises(FlockcastError, match="'height', which is not one of flockcast's measures"):
        load_model(built / MODEL)


def test_the_command_writes_the_tables_and_pictures(built, model, tracks, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = [str(built / name) for name in (MODEL, "school.csv", "mine.py")]
    outputs = "--out out.csv --positions where.csv --plot out.png --movie out.gif"
    main(["forecast", *files[:2], "--code", files[2], "--box", str(SIDE), "--frame", "2200", *outputs.split()])
    assert capsys.readouterr().err.splitlines()[-4:] == [f"wrote {name}" for name in outputs.split()[1::2]]
    forecast, where = model.forecast(tracks, frame=2200), pd.read_csv("where.csv").query("t == 4")
    np.testing.assert_allclose(pd.read_csv("out.csv")["predicted"], forecast.table["predicted"], atol=1e-5)
    np.testing.assert_allclose(where[["x", "y", "radius"]], np.c_[forecast.positions[1], forecast.radii[1]], atol=1e-3)
    with Image.open("out.gif") as movie:
        assert movie.n_frames == 5 and (tmp_path / "out.png").exists()
    figure = flockcast.plot_forecast(forecast, tracks)
    drawn = {line.get_label(): line.get_xydata() for line in figure.axes[-1].lines}
    pyplot.close("all")
    np.testing.assert_allclose(drawn["forecast"], np.c_[[2201, 2204], forecast.va])
    np.testing.assert_allclose(drawn["truth"][:, 1], flockcast.measure_tracks(forecast.outcome_in(tracks), "va")["va"])


def test_the_command_gives_a_doubt_about_the_file_in_one_plain_line(built, tmp_path, capsys):
    recorded(RADIUS, 100).eval("species = id % 2").to_csv(tmp_path / "mixed.csv", index=False)
    options = ["--code", str(built / "mine.py"), "--box", str(SIDE), "--extrapolate"]
    with warnings.catch_warnings(action="default"):
        main(["forecast", str(built / MODEL), str(tmp_path / "mixed.csv"), *options])
    doubt, start, *_ = capsys.readouterr().err.splitlines()
    assert doubt.startswith("warning: mixed: ") and "species" in doubt and "frame 100" in start


def test_one_animal_gets_its_positions_and_a_short_validation_no_interval(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorded(RADIUS, 400).to_csv("few.csv", index=False)
    tracks = {"one": {"path": "few.csv", "box": SIDE, "keep": {"id": 3}}, "all": {"path": "few.csv", "box": SIDE}}
    task = {"times": [1, 10], "networks": {"social": BRIEF}}
    tasks = {"lone": task | {"train": "one", "targets": ["positions"]}, "brief": task | {"train": "all"}}
    for name, plan in Plan(Config.model_validate({"tracks": tracks, "forecasts": tasks})).forecasts.recorded.items():
        for split in ("train", "validation"):
            build_track_graphs(plan.footage_settings(split), split, 1)
        train_gn(["train", "validation"], plan.training_settings("", "social"), name, "curve.parquet", 1)
    with pytest.warns(UserWarning, match="no frame has two"):
        lone = load_model("lone").forecast(read_tracks("few.csv", box=SIDE, keep={"id": 3}), frame=100)
    assert lone.table.empty and np.isfinite(lone.individuals.query("t == 1")[["x", "y", "radius"]]).all().all()
    brief, beyond = (load_model("brief").forecast(read_tracks("few.csv", box=SIDE), frame=at) for at in (280, 100))
    assert np.isnan(beyond.interval).all()  # its v_a is above all in the validation
    assert np.isfinite(brief.interval[:, 0]).tolist() == [True, False] and "va at t = 10" in brief.no_interval


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"test": "late"}, "names late, which is not under tracks"),
        ({"targets": ["rotatoin"]}, "did you mean rotation"),
        ({"targets": ["correlation"]}, "forecast its correlation_length"),
        ({"targets": ["steady_va"]}, "simulated runs"),
        ({"networks": {"equivariant": {}}}, "learns from runs"),
        ({"networks": {"cdgnet": {}}, "targets": ["positions"]}, "forecasts no positions"),
    ],
)
def test_a_wrong_task_is_refused_before_any_job(built, change, cause, monkeypatch):
    monkeypatch.chdir(built.folder)
    config = {name: CONFIG[name] for name in ("code", "tracks")}
    with pytest.raises((ValueError, SystemExit), match=cause):
        Plan(Config.model_validate(config | {"forecasts": {"fish": CONFIG["forecasts"]["fish"] | change}}))


def test_the_example_of_the_docs_is_planned_and_stays_out_of_an_archives_config(tmp_path, monkeypatch):
    example = yaml.safe_load((ROOT / "docs/forecasting-recordings.md").read_text().split("```yaml")[1].split("```")[0])
    monkeypatch.chdir(tmp_path)
    for name in example["tracks"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.txt.gz").touch()
    plan = Plan(Config.model_validate(example))
    assert "results/figures/response_fish.png" in plan.own_studies()
    assert not Config.model_validate(resolved_config(plan, select_results(plan))).forecasts


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(model, tracks):
    footage, network, results = (
        Footage.of({"": tracks[:50]}, 1),
        build_network("social", list_outputs(["va"], [4], 4), 8),
        [],
    )
    for device in map(torch.device, ("cpu", "cuda")):
        batch = FrameStarts(footage, model.scope.arena, np.array([40]), device).batch([0], True)
        results.append((network.to(device).estimate(batch).mean.cpu(), network.futures(batch, [1, 4], 2, 0).cpu()))
    torch.testing.assert_close(*results, atol=1e-2, rtol=0)
