"""Image flags and unwrapped coordinates, in the files that are read and in the GSD export."""

import gsd.hoomd
import numpy as np
import pandas as pd
import pytest

from flockcast import measure_curve, read_tracks, simulate_many
from flockcast.pipeline.keys import Block
from flockcast.pipeline.layout import runs_file
from flockcast.pipeline.stages.export_gsd import export_gsd
from flockcast.pipeline.stages.simulate import simulate

SIDE, TIMES = 20, np.arange(0, 150, 15)  # at speed 1, a particle goes 3/4 of the box between frames
ANGLES = np.linspace(0, 6, 12)
UNWRAPPED = TIMES[:, None, None] * np.column_stack([np.cos(ANGLES), np.sin(ANGLES), np.zeros(12)]) + [0.3, 0.7, 0]
IMAGES = np.rint(UNWRAPPED / SIDE).astype(np.int32)
WRAPPED = UNWRAPPED - SIDE * IMAGES


def write_gsd(path):
    with gsd.hoomd.open(path, "w") as trajectory:
        for time, positions, images in zip(TIMES, WRAPPED, IMAGES, strict=True):
            frame = gsd.hoomd.Frame()
            frame.configuration.step, frame.configuration.box = time, [SIDE, SIDE, 0, 0, 0, 0]
            frame.particles.N, frame.particles.position, frame.particles.image = 12, positions, images
            trajectory.append(frame)


def write_dump(path, names, *arrays):
    with path.open("w") as file:
        for time, *columns in zip(TIMES, *arrays, strict=True):
            file.write(f"ITEM: TIMESTEP\n{time}\nITEM: NUMBER OF ATOMS\n12\nITEM: BOX BOUNDS pp pp pp\n")
            file.write(f"-10 10\n-10 10\n-0.5 0.5\nITEM: ATOMS id {names}\n")
            np.savetxt(file, np.column_stack([np.arange(1, 13), *(each[:, :2] for each in columns)]), "%.9g")


def write_csv(path):
    columns = dict(
        zip(["x", "y", "xu", "yu"], np.dstack([WRAPPED[..., :2], UNWRAPPED[..., :2]]).reshape(-1, 4).T, strict=True)
    )
    pd.DataFrame({"frame": TIMES.repeat(12), "id": np.tile(range(12), len(TIMES))} | columns).to_csv(path, index=False)


@pytest.mark.parametrize(
    "write_file",
    [
        write_gsd,
        write_csv,
        lambda path: write_dump(path, "xu yu", UNWRAPPED),
        lambda path: write_dump(path, "x y ix iy", WRAPPED, IMAGES),
    ],
)
def test_msd_uses_the_files_unwrapped_positions(tmp_path, write_file):
    write_file(path := tmp_path / ("tracks.gsd" if write_file is write_gsd else "tracks.txt"))
    tracks = read_tracks(path, box=2 * SIDE, scale=2)
    for part in (tracks, tracks[3:], tracks[::2]):
        curve = measure_curve(part, "msd")
        assert curve.values["msd"] == pytest.approx((2 * curve.x) ** 2, rel=1e-5)


@pytest.mark.parametrize("interval", [2, 25])
def test_export_has_image_flags_and_the_variant(tmp_path, interval):
    block = Block.parse(f"speed~0.5/update~forward/N~20/L~4/eta~1/beta~0/seed~0/steps~100/t~0-100by{interval}")
    simulate(block, 1, study=tmp_path)
    export_gsd(tmp_path / runs_file(block), tmp_path / "run.gsd")
    (run,) = simulate_many(block.condition, [0], 100, range(101))
    expected = np.unwrap(run.positions, period=4, axis=0)[::interval] - 2
    with gsd.hoomd.open(tmp_path / "run.gsd") as trajectory:
        actual = [(frame.particles.position + 4 * frame.particles.image)[:, :2] for frame in trajectory]
        assert trajectory[-1].log["flockcast/update"].tobytes() == b"forward"
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    msd = measure_curve(read_tracks(tmp_path / "run.gsd"), "msd").values["msd"]
    assert msd[-1] == pytest.approx(np.square(expected[-1] - expected[0]).sum(axis=1).mean())
