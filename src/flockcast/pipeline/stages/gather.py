"""gather: a study's runs → one tidy table, with a row for each run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from flockcast.dynamics.model import Condition
from flockcast.pipeline.keys import Seeds, StartKey
from flockcast.pipeline.layout import RunFiles
from flockcast.pipeline.stored.studies import labelled, read_points
from flockcast.storage.tables import write_table


@dataclass(frozen=True)
class Gathering:
    seeds: Seeds
    points: list[tuple[Condition, StartKey, float]]  # with the density
    ramp: bool
    columns: dict[str, dict[str, str]]  # for each measure's file, what its columns are called in the table
    steady_from: dict[str, int]  # for each measure's file, the first time to count


def gather(runs: list[str], gathering: Gathering, output: str) -> None:
    """A measure is averaged over the saved times or samples that follow the transient."""
    files, points = RunFiles(runs), [(condition, start) for condition, start, _ in gathering.points]
    table = read_points(files, "order.parquet", points, gathering.seeds)
    table.insert(3, "rho", np.array([density for *_, density in gathering.points])[table.index])
    for name, columns in gathering.columns.items():
        rows = read_points(files, name, points, gathering.seeds)
        if "t" in rows:
            rows = rows[rows["t"] >= gathering.steady_from[name]]
        means = rows.groupby([rows.index, "seed"])[list(columns)].mean().rename(columns=columns)
        table = table.assign(**means.reindex([table.index, table["seed"]]).set_axis(table.index))
    table = table.join(pd.DataFrame(vars(condition.model) for condition, _ in points))
    write_table(output, labelled(table, points, gathering.ramp))
