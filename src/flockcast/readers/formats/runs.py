"""The run.h5 that the workflow writes. Each seed is a recording."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from flockcast.errors import FlockcastError
from flockcast.machine import require_memory
from flockcast.readers.formats.catalogue import Format
from flockcast.readers.options import Reading
from flockcast.readers.table import LongTable, rows_of_positions
from flockcast.storage.files import check_stamp
from flockcast.storage.hdf5 import open_hdf5
from flockcast.tracks.tracks import Law, magnitude


def read_runs(path: Path, reading: Reading) -> Iterator[tuple[str, LongTable]]:
    with open_hdf5(path) as file:
        check_stamp(path, file.attrs, "runs")
        attributes, times, seeds = dict(file.attrs), file["times"][:], [str(seed) for seed in file["seeds"][:]]
        if not len(times):
            raise FlockcastError("its runs saved no states")
        require_memory("reading a run of it", 50 * math.prod(file["positions"].shape[1:]), "save fewer states")
        condition = re.split("/(?:start|after|seed)~", attributes["key"])[0]
        sides = float(attributes["L"]), float(attributes.get("Ly", attributes["L"]))
        for place, seed in enumerate(seeds):
            if str(reading.recording) in seeds and str(reading.recording) != seed:
                continue
            rows = rows_of_positions(file["positions"][place], times)
            rows = rows.assign(**{"heading": file["headings"][place].ravel(), "speed": file["speeds"][place].ravel()})
            va = magnitude(file["polarization"][place])
            law = Law(condition, float(attributes["radius"]), float(attributes["speed"]), va)
            yield seed, LongTable(rows, Format.RUN, sides=sides, simulated=True, law=law, condition_key=condition)
