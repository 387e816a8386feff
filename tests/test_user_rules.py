"""A user's own rules beside flockcast's, and track files as inputs."""

import os
import tarfile

import pandas as pd
import pytest
import yaml
from studies import Study

from flockcast.pipeline import records

TRACKS = "id,x,y,angle\n1,0,0,0\n2,1,1,{}\n"
STUDY = {"N": 20, "L": 3, "eta": 1, "seeds": "0-1", "steps": 20}
TABLE = "results/tables/fish.csv"
PRODUCER = """
rule track:
    output: {output}
    params: angle=config["custom"]["angle"]
    run:
        Path("made").mkdir(exist_ok=True)
        Path("made/fish.csv").write_text({text!r}.format(params.angle))
"""
MODULE = """
from flockcast.study import snakefile

module flockcast:
    snakefile: snakefile()
    config: config

use rule * from flockcast as fc_*

rule plot:
    input: "results/tables/mine.csv"
    output: "note.txt"
    params: config["custom"]["note"]
    shell: "echo {params} > {output}"
"""


def write_config(study, path=None, **config):
    tracks = {"tracks": {"fish": {"path": path, "features": "none"}}} if path else {}
    (study / "config.yaml").write_text(yaml.safe_dump(config | tracks | {"style": {"dpi": 30}}))


def measure_va(study):
    study.run(TABLE)
    return pd.read_csv(study / TABLE)["va"].item()


@pytest.mark.parametrize("name", ["fish.csv", "fish{1}.csv"])
def test_edit_with_same_size_and_mtime_is_measured_again(study, name):
    write_config(study, name)
    for angle, va in ((0, 1), (2, 0.5403)):
        (study / name).write_text(" " * 2**17 + "\n" + TRACKS.format(angle) + "\n" * 2**17)
        os.utime(study / name, (10**9, 10**9))
        assert measure_va(study) == pytest.approx(va, abs=1e-4)
    assert not study.planned(TABLE)


@pytest.mark.parametrize(
    ("path", "output"),
    [("made/fish.csv", '"made/fish.csv"'), ("made/fish.csv", 'temp("made/fish.csv")'), ("made", 'directory("made")')],
)
def test_user_rule_produces_tracks(study, path, output):
    with (study / "Snakefile").open("a") as file:
        file.write(PRODUCER.format(output=output, text=TRACKS))
    write_config(study, path, custom={"angle": 0})
    assert measure_va(study) == 1 and not study.planned(TABLE)
    write_config(study, path, custom={"angle": 2})
    assert measure_va(study) == pytest.approx(0.5403, abs=1e-4)


def test_missing_tracks_stop_only_their_own_targets(study):
    write_config(study, "absent.csv", studies={"mine": STUDY})
    assert "tracks.fish.path: there is no file absent.csv" in study.refusal("fish")
    assert study.planned("mine")["simulate"] == 1


def test_copy_with_reordered_mtimes_reruns_nothing(study, tmp_path):
    (study / "fish.csv").write_text(TRACKS.format(0))
    write_config(study, "fish.csv", studies={"mine": STUDY})
    study.run("studies")
    copy = study.copy(tmp_path / "copy")
    (copy / ".snakemake").rename(tmp_path / "unused")
    for path in copy.folder.rglob("*"):  # each input becomes newer than what was made from it
        os.utime(path, (3.5e9 - path.stat().st_mtime,) * 2)
    assert not copy.planned("studies")


def test_cached_digest_follows_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(records, "_MIN_CACHED_BYTES", 0)
    monkeypatch.setattr(records.time, "time", lambda: 1e12)
    path, digests = tmp_path / "fish.csv", []
    for content in ("a", "b"):
        ctime = path.stat().st_ctime_ns if path.exists() else 0
        while not path.exists() or path.stat().st_ctime_ns == ctime:
            path.write_text(content)
            os.utime(path, (0, 0))
        digests += [records.digest_input(path), records.digest_input(path)]
    assert digests[0] == digests[1] != digests[2] == digests[3] and len(list(records._DIGEST_CACHE.iterdir())) == 2


def test_workflow_as_a_module_with_renamed_rules(study):
    (study / "Snakefile").write_text(MODULE)
    write_config(study, studies={"mine": STUDY | {"measure": "contacts"}}, custom={"note": "first"})
    assert "results/figures/mine.png" in study.run("mine", "note.txt")
    assert (study / "note.txt").read_text() == "first\n" and not study.planned("fc_studies", "note.txt")
    write_config(study, studies={"mine": STUDY | {"measure": "contacts"}}, custom={"note": "first"}, contact_angle=1)
    assert study.planned("note.txt") == {"fc_compute_measure": 1, "fc_gather": 1, "plot": 1}


def test_unknown_key_points_to_custom(study):
    assert "go under custom" in study.refusal(*study.overlay({"samples": 3}))


@pytest.mark.parametrize("text", ["", "# nothing yet\n"])
def test_empty_config_is_accepted(study, text):
    (study / "config.yaml").write_text(text)
    assert study.planned("mine", *study.overlay({"studies": {"mine": STUDY}}))["simulate"] == 1


def test_archive_of_own_study_leaves_out_the_unbuilt_papers(study, tmp_path):
    assert study.planned("archive")["train_gn"] > 0
    overlay = study.overlay({"studies": {"mine": STUDY}, "custom": {"token": "private"}, "style": {"dpi": 30}})
    assert study.planned("figures", "archive", *overlay)["train_gn"] > 0
    assert sum(study.planned("archive", *overlay).values()) == 6
    study.run("archive", *overlay)
    with tarfile.open(study / "results/archive.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    unpacked = Study(tmp_path / "flockcast-archive")
    assert "private" not in (unpacked / "config.yaml").read_text() and (unpacked / ".python-version").exists()
    assert sum(unpacked.planned("figures").values()) == 5
