"""The numbers of a study's figures."""

from pathlib import Path

import numpy as np
import pandas as pd

from flockcast.dynamics.model import MODEL_PARAMETERS
from flockcast.dynamics.spelling import line_columns
from flockcast.measures.statistics.ensemble import ensemble_averages
from flockcast.pipeline.keys import Seeds
from flockcast.pipeline.layout import RunFiles
from flockcast.pipeline.stored.studies import labelled, read_points
from flockcast.storage.tables import read_table


def scan(studies: list[str], along: list[str], measured: list[str]) -> pd.DataFrame:
    """A row for each condition of each study, with the means of what it `measured`. `x` names its main axis."""
    rows = []
    for path, x in zip(studies, along, strict=True):
        table = read_table(path)
        labels = [*line_columns(table), "rho", *MODEL_PARAMETERS]
        for key, runs in table.groupby(labels, sort=False, dropna=False):
            rows.append(dict(zip(labels, key, strict=True)) | {"x": x} | ensemble_averages(runs, measured))
    return pd.DataFrame(rows)


def mean_curves(paths: list[str], seeds: Seeds, ramp: bool, x: str, values: list[str]) -> pd.DataFrame:
    """For each condition, start and x, the mean over the runs and its standard error."""
    rows = _rows_of_study(paths, seeds, ramp)
    points = rows.groupby([*line_columns(rows), x], sort=False)[values]
    return points.mean().join(points.sem().add_suffix("_error")).assign(runs=points.size()).reset_index()


def cluster_sizes(paths: list[str], seeds: Seeds, ramp: bool, first_time: int) -> pd.DataFrame:
    """The share of particles in contact clusters of 1, 2 to 3, 4 to 7, ... members."""
    sizes = _rows_of_study(paths, seeds, ramp)
    sizes = sizes[sizes["t"] >= first_time]
    sizes = sizes.assign(smallest=2 ** np.log2(sizes["size"]).astype(int), share=sizes["size"] * sizes["clusters"])
    shares = sizes.groupby([*line_columns(sizes), "smallest"])["share"].sum()
    table = (shares / shares.groupby(line_columns(sizes)).transform("sum")).reset_index()
    return table.assign(largest=2 * table["smallest"] - 1)


def _rows_of_study(paths: list[str], seeds: Seeds, ramp: bool) -> pd.DataFrame:
    """From one file of each block."""
    files = RunFiles(paths)
    rows = read_points(files, Path(paths[0]).name, files.points, seeds)
    return labelled(rows, files.points, ramp).reset_index(drop=True)
