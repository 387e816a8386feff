"""One school, saved as each tracker saves it, gives its true order with no options."""

import bz2
import gzip
import io
import lzma
import pickle
import zipfile
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
from recorded import FRAMES, ORDER, SCHOOL, TABLE, N, assert_order, long_table, saved, school, true_order, wide_table
from scipy.io import savemat

from flockcast import FlockcastError, read_recordings, read_tracks
from flockcast.readers.formats import blocks

pytestmark = pytest.mark.filterwarnings("error")
CSV, WIDE = TABLE.to_csv(index=False), wide_table(SCHOOL)
KEYPOINTS = {"snout": [3, 1], "spine": [0, 0], "tail": [-3, -1]}
POSES = SCHOOL[:, :, None] + np.array([*KEYPOINTS.values()]) * np.cos(np.arange(FRAMES))[:, None, None, None]
SURE = np.full(POSES.shape[:3], 0.99)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(sheets):
    """The least that makes an xlsx file, from rows of cells."""
    space, kinds = "http://schemas.openxmlformats.org/", "officeDocument/2006/relationships"

    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    def links(targets):
        each = [f'<Relationship Id="r{i}" Type="{space}{kinds}/{k}" Target="{t}"/>' for i, (k, t) in enumerate(targets)]
        return f"<Relationships>{''.join(each)}</Relationships>"

    listed = "".join(f'<sheet name="{name}" sheetId="{i + 1}" r:id="r{i}"/>' for i, name in enumerate(sheets))
    members = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": links([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook xmlns:r="{space}{kinds}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": links(("worksheet", f"worksheets/{i}.xml") for i in range(len(sheets))),
    }
    for i, rows in enumerate(sheets.values()):
        data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        members[f"xl/worksheets/{i}.xml"] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
    return zipped(members)


def cells(table):
    return [list(table), *table.itertuples(index=False)]


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def hdf5(arrays, **attributes):
    def write(buffer):
        with h5py.File(buffer, "w") as file:
            file.update(arrays)
            file.attrs.update(attributes)

    return written(write)


def deeplabcut(poses=POSES, likelihood=SURE):
    levels = [["DLC_resnet50"], [f"fish{i}" for i in range(N)], list(KEYPOINTS), ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "individuals", "bodyparts", "coords"])
    return pd.DataFrame(np.concatenate([poses, likelihood[..., None]], axis=-1).reshape(FRAMES, -1), columns=columns)


def idtracker():
    table = wide_table(SCHOOL).rename(columns=str.upper)
    for number in range(N, 0, -1):
        table.insert(2 * number, f"ProbId{number}", 0.99)
    return table.to_csv(index=False, sep="\t").replace("\n", "\t\n")


def trackmate_spots():
    spots = TABLE.set_axis(["FRAME", "TRACK_ID", "POSITION_X", "POSITION_Y"], axis=1)
    spots = spots.assign(
        LABEL="ID" + spots.index.astype(str), ID=spots.index, POSITION_Z=0.0, POSITION_T=spots.FRAME / 4
    )
    header, _, rows = spots.sample(frac=1, random_state=0).to_csv(index=False).partition("\n")
    names = "Frame,Track ID,X,Y,Label,Spot ID,Z,T\n"
    return f"{header}\n{names}{names},,(micron),(micron),,,(micron),(sec)\n{rows}"


def trackmate_session():
    spots = "".join(
        f'<Spot ID="{s.Index}" FRAME="{s.frame}" POSITION_X="{s.x}" POSITION_Y="{s.y}" POSITION_Z="0"/>'
        for s in TABLE.itertuples()
    )
    edge = '<Edge SPOT_SOURCE_ID="{}" SPOT_TARGET_ID="{}"/>'.format
    edges = ["".join(edge(spot, spot + N) for spot in range(i, len(TABLE) - N, N)) for i in range(N)]
    tracks = "".join(f'<Track TRACK_ID="{i}">{each}</Track>' for i, each in enumerate(edges))
    kept = "".join(f'<TrackID TRACK_ID="{i}"/>' for i in range(N))
    return f'<?xml version="1.0"?><TrackMate><Model spatialunits="pixel">{spots}{tracks}{kept}</Model></TrackMate>'


def trackmate_tracks():
    detection = '<detection t="{0.frame}" x="{0.x}" y="{0.y}" z="0"/>'.format
    each = ["".join(map(detection, rows.itertuples())) for _, rows in TABLE.groupby("id")]
    return f'<Tracks spaceUnits="pixel">{"".join(f"<particle>{track}</particle>" for track in each)}</Tracks>'


def sleap_csv():
    table = pd.DataFrame(
        {"track": "track_" + TABLE["id"].astype(str), "frame_idx": TABLE["frame"], "instance.score": 1}
    )
    for place, name in enumerate(KEYPOINTS):
        table[[f"{name}.x", f"{name}.y"]], table[f"{name}.score"] = POSES[:, :, place].reshape(-1, 2), 0.4
    return table


def petrack():
    rows = TABLE[["id", "frame", "x", "y"]].assign(z=160 + TABLE["id"]).sort_values(["id", "frame"])
    header = "# PeTrack project: corridor.pet\n# framerate: 25 fps\n# id frame x/cm y/cm z/cm\n"
    return header + rows.to_csv(index=False, header=False, sep=" ")


FORMS = {
    "long.csv.gz": gzip.compress(CSV.encode()),
    "long.csv.bz2": bz2.compress(CSV.encode()),
    "long.csv.xz": lzma.compress(CSV.encode()),
    "long.zip": zipped({"tracks.csv": CSV}),
    "long.xlsx": workbook({"notes": [["Tank 3"]], "tracks": [["Guppies, 5 May"], [], *cells(TABLE)]}),
    "from_r.txt": TABLE.to_csv(sep=" ", index_label=False, quoting=2),
    "old_mac.csv": CSV.replace("\n", "\r"),
    "iso_times.csv": TABLE.assign(
        frame=pd.to_datetime(TABLE["frame"], unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        id="A" + TABLE["id"].astype(str),
    ).rename(columns={"frame": "timestamp"}),
    "seconds_to_100.csv": TABLE.assign(frame=100 - (FRAMES - 1 - TABLE["frame"]) * 1.5)
    .rename(columns={"frame": "time"})
    .round({"time": 2}),
    "wide.csv": WIDE,
    "wide_by_name.csv": wide_table(SCHOOL, "fish{number}_{axis}").assign(Time=np.arange(FRAMES) / 30),
    "wide_from_r.csv": wide_table(SCHOOL, "{axis}.{number}"),
    "two_clocks.csv": TABLE.rename(columns={"frame": "t"}).assign(time=TABLE["frame"] / 30),
    "unfilled_columns.csv": TABLE.assign(angle=np.nan, vx=0, vy=0),
    "unlinked_detections.csv": pd.concat([TABLE, long_table(school(seed=1)).assign(id=-1)[::5]]),
    "wide.xlsx": workbook({"Sheet1": cells(WIDE)}),
    "idtrackerai.csv": wide_table(SCHOOL).set_axis(np.arange(FRAMES).round(3) / 28).rename_axis("seconds").to_csv(),
    "idtrackerai.h5": hdf5({"trajectories": SCHOOL, "id_probabilities": SURE[..., :1]}, frames_per_second=28),
    "idtracker.txt": idtracker(),
    "idtracker.mat": written(lambda file: savemat(file, {"trajectories": SCHOOL, "probtrajectories": SURE[..., 0]})),
    "deeplabcut.csv": deeplabcut().to_csv(),
    "sleap.analysis.h5": hdf5(
        {
            "tracks": POSES.transpose(1, 3, 2, 0),
            "point_scores": 0.4 * SURE.transpose(1, 2, 0),
            "node_names": [name.encode() for name in KEYPOINTS],
            "track_names": [b"track_%d" % i for i in range(N)],
        }
    ),
    "sleap.csv": sleap_csv(),
    "trackmate.csv": trackmate_spots(),
    "trackmate.xml": trackmate_session(),
    "trackmate_tracks.xml": trackmate_tracks(),
    "trackpy.csv": TABLE.rename(columns={"id": "particle"})[["y", "x", "frame", "particle"]]
    .assign(mass=310.5, ecc=0.1)
    .set_axis(TABLE["frame"])
    .to_csv(),
    "btrack.csv": TABLE.set_axis(["t", "ID", "x", "y"], axis=1)
    .assign(z=0.0, parent=1, dummy=False)
    .to_csv(sep=" ", index=False),
    "petrack.txt": petrack(),
    "frames_first.npy": written(lambda file: np.save(file, SCHOOL)),
    "individuals_first.npy": written(lambda file: np.save(file, SCHOOL.transpose(1, 0, 2))),
    "named.npz": written(lambda file: np.savez(file, positions=SCHOOL, fps=25)),
    "x_and_y.npz": written(lambda file: np.savez(file, x=SCHOOL[..., 0], y=SCHOOL[..., 1])),
    "in_a_struct.mat": written(lambda file: savemat(file, {"data": {"pos": SCHOOL.transpose(1, 2, 0), "dt": 0.1}})),
    "in_a_group.h5": hdf5({"day1/xy": SCHOOL}),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_true_order(tmp_path, name):
    assert_order(saved(tmp_path, FORMS[name], name), ORDER)


@pytest.mark.parametrize(
    "source",
    [
        TABLE,
        TABLE.set_index(["frame", "id"]),
        WIDE,
        deeplabcut(),
        SCHOOL,
        SCHOOL.transpose(1, 0, 2),
        TABLE.to_records(),
    ],
    ids=["long", "indexed", "wide", "deeplabcut", "array", "individuals first", "records"],
)
def test_tables_and_arrays_in_memory_are_read_and_left_as_they_were(source):
    before = pickle.dumps(source)
    assert_order(source, ORDER, scale=2)
    assert pickle.dumps(source) == before


def test_axes_tell_the_order_of_columns_without_a_header_and_of_an_arrays_values(tmp_path):
    timed = WIDE.assign(time=np.arange(FRAMES) / 4).to_csv(header=False, index=False)
    assert_order(saved(tmp_path, timed), ORDER, axes="frame,individual,xy", columns={"frame": 2 * N + 1})
    assert_order(WIDE.sort_index(axis=1).to_numpy(), ORDER, axes="frame,xy,individual")
    with_angles = np.concatenate([SCHOOL, SCHOOL[..., :1] % 6], axis=-1)
    with pytest.raises(FlockcastError, match="may be an angle or a confidence: leave it out with --axes frame,ind"):
        read_tracks(with_angles)
    assert_order(with_angles, ORDER, axes="frame,individual,xy")


def test_tracks_that_trackmate_filtered_out_are_left_out(tmp_path):
    session = trackmate_session().replace('<TrackID TRACK_ID="0"/>', "")
    assert_order(saved(tmp_path, session, "session.xml"), true_order(SCHOOL[:, 1:]))
    with pytest.raises(FlockcastError, match="lacks 'FRAME'"):
        read_tracks(saved(tmp_path, session.replace("FRAME", "T"), "session.xml"))


def test_a_table_of_tracks_reads_back():
    tracks = read_tracks(TABLE)
    again = read_tracks(tracks.to_dataframe())
    np.testing.assert_allclose(again.directions, tracks.directions)
    np.testing.assert_allclose(again.speeds, tracks.speeds)


def test_a_movement_dataset_is_read_without_that_package():
    names = {"time": np.arange(FRAMES) / 50, "keypoints": list(KEYPOINTS), "individuals": list("abcdefgh")}
    dims = ("time", "space", "keypoints", "individuals")
    position = SimpleNamespace(dims=dims, coords=names, values=POSES.transpose(0, 3, 2, 1))
    attributes = {"fps": 50, "time_unit": "seconds"}
    dataset = SimpleNamespace(dims=dims, coords=names, data_vars={"position": position}, attrs=attributes)
    assert_order(dataset, ORDER)
    assert read_tracks(dataset).speeds[0] == pytest.approx(100)


def test_a_pose_is_at_its_confident_keypoints_or_at_the_named_one(tmp_path):
    poses, likelihood = POSES.copy(), SURE.copy()
    poses[:, :, 2], likelihood[:, :, 2] = school(seed=5), 0.1
    path = saved(tmp_path, deeplabcut(poses, likelihood).to_csv())
    assert_order(path, true_order(POSES[:, :, :2].mean(axis=2)))
    assert_order(path, true_order(POSES[:, :, 0]), keypoint="Snout")
    assert_order(path, true_order(school(seed=5)), keypoint="tail", min_confidence=0)
    with pytest.raises(FlockcastError, match="no keypoint fin; there are snout, spine, tail"):
        read_tracks(path, keypoint="fin")


@pytest.mark.parametrize("suffix", ["npz", "csv"])
def test_trex_files_of_an_individual_each_are_one_recording(tmp_path, suffix):
    positions = SCHOOL.copy()
    positions[10:14, 2] = np.nan
    for i in range(N):
        x, y = np.nan_to_num(positions[:, i], nan=np.inf).T
        columns = {
            "frame": np.arange(FRAMES),
            "X": y,
            "Y": x,
            "X#wcentroid": x,
            "Y#wcentroid": y,
            "ANGLE": np.ones(FRAMES),
        }
        content = written(lambda file, columns=columns: np.savez(file, **columns, id=[0]))
        saved(tmp_path, content if suffix == "npz" else pd.DataFrame(columns), f"video_fish{i}.{suffix}")
    assert_order(tmp_path, true_order(positions))
    assert_order(tmp_path / f"*.{suffix}", true_order(positions))


def test_tracks_in_3d_are_measured_in_3d_unless_x_and_y_alone_are_named():
    positions = school(dimensions=3)
    assert_order(long_table(positions), true_order(positions))
    assert_order(positions, true_order(positions))
    assert_order(long_table(positions), true_order(positions[..., :2]), columns={"x": "x", "y": "y"})


def test_what_a_format_states_of_its_units_is_kept(tmp_path):
    tracks = read_tracks(saved(tmp_path, petrack()))
    assert (tracks.units.fps, tracks.units.speed, tracks.dimensions) == (25, "cm a second", 2)
    assert tracks.speeds[0] == pytest.approx(50)


def test_sheets_and_numbered_arrays_are_recordings(tmp_path):
    other = school(seed=1)
    savemat(tmp_path / "drives.mat", {"pos_1": SCHOOL, "pos_2": other, "vel_1": np.diff(SCHOOL, axis=0)})
    saved(tmp_path, workbook({"pos_1": cells(TABLE), "pos_2": cells(long_table(other))}), "drives.xlsx")
    arenas = [wide_table(each, f"{{axis}}_Arena{i}_Ind{{number}}") for i, each in enumerate([SCHOOL, other])]
    assert_order(pd.concat(arenas, axis=1), true_order(other), recording="Arena1")
    for path in tmp_path.iterdir():
        assert list(read_recordings(path)) == ["pos_1", "pos_2"]
        assert_order(path, true_order(other), recording="pos_2")
    assert_order(tmp_path / "drives.mat", true_order(other), array="pos_2")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps(TABLE), "pickled.*export"),
        (written(lambda file: np.save(file, {"trajectories": SCHOOL})), "pickled.*idtracker.ai"),
        (written(lambda file: np.savez(file, a=SCHOOL, b=SCHOOL)), "say which array"),
        (written(lambda file: np.save(file, SCHOOL[:, :2, :].transpose(1, 2, 0))), "more than one axis could be xy"),
        (hdf5({"instances": [0], "pred_points": [0]}), "Export Analysis HDF5"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "archive of 2 files"),
        (gzip.compress(CSV.encode())[:-500], "cannot be read"),
        (b"SQLite format 3\0", "SQLite"),
        (b"", "no line holds a row of numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(tmp_path, content, cause):
    with pytest.raises(FlockcastError, match=cause):
        read_tracks(saved(tmp_path, content, "tracks"))


def test_a_table_of_many_blocks_is_read_as_one(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BYTES_A_BLOCK", 700)
    positions = np.where(np.arange(FRAMES)[:, None, None] < 20, SCHOOL.round(), SCHOOL)
    table = long_table(positions).assign(remark=np.where(np.arange(len(TABLE)) % 7 == 3, 'a "long"\nremark', ""))
    text = "Tank 3\n\n" + table.to_csv(index=False, float_format="%.17g") + "59,9,-,-,\n"
    assert_order(saved(tmp_path, text), true_order(positions))
    assert_order(saved(tmp_path, gzip.compress(text.encode())), true_order(positions))
    lines = CSV.splitlines()
    for place in range(300, 320):  # one of them starts a block
        with pytest.raises(FlockcastError, match=f"line {place + 1},"):
            read_tracks(saved(tmp_path, "\n".join([*lines[:place], lines[place] + ",1", *lines[place + 1 :]])))
