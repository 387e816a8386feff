"""What every format becomes: a long table, with a row for each individual and frame."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flockcast.readers.columns import column_named, given_columns
from flockcast.readers.formats.catalogue import Format
from flockcast.readers.options import Columns
from flockcast.tracks.steps import map_rows
from flockcast.tracks.tracks import Law

RARE_REPEATS = 0.05  # as a share of the rows


@dataclass
class LongTable:
    """The rows, what the file states besides, and what the user is to be told.

    Attributes:
        rows: its columns have distinct names, and its index counts what `counted` says, for messages.
        inner_name: that of the sheet or the array, in a file that can hold several.
        saved: the names of the file's own columns, where the rows were reshaped.
        sides: of the file's box along x, y and z; infinite along an open axis.
        roles: the columns that the format fixes for a role.
        avoided: sources of headings that are used only on request.
        simulated: its headings and identities are exact, however far apart the frames are.
        doubts: what may make the result wrong.
        left_out: the number of rows for each reason.
    """

    rows: pd.DataFrame
    format: Format
    inner_name: str = ""
    counted: str = "row"
    saved: list[str] | None = None
    sides: tuple[float, ...] | None = None
    roles: dict[str, str] = field(default_factory=dict)
    avoided: tuple[str, ...] = ()
    simulated: bool = False
    fps: float | None = None
    length_unit: str | None = None
    law: Law | None = None
    condition_key: str | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def names(self) -> list[str]:
        return list(self.rows.columns)

    def given(self, columns: Columns) -> dict[str, str]:
        """The name of the column for each role that the user gave. A number counts the file's own columns."""
        names = self.saved or self.names
        named = {role: column_named(names, each) if isinstance(each, int) else each for role, each in columns.items()}
        return given_columns(self.names, named)

    def leave_out(self, rows: Any, reason: str) -> None:
        if count := np.count_nonzero(rows):
            self.left_out[reason] += int(count)
            self.rows = self.rows[~np.asarray(rows)]

    def sort_by(self, keys: NDArray[Any]) -> None:
        """Column by column, so that the table is never in memory twice."""
        order, index = np.argsort(keys, kind="stable"), self.rows.index
        columns = {name: _in_order(self.rows.pop(name), order) for name in self.names}
        if isinstance(index, pd.RangeIndex) and index.step == 1 and index.stop < 2**31:
            index = pd.Index(np.add(order, index.start, dtype=np.int32, casting="unsafe"), copy=False)
        else:
            index = index[order]
        self.rows = pd.DataFrame(columns, index, copy=False)

    def part(self, rows: pd.DataFrame) -> "LongTable":
        return replace(self, rows=rows, notes=[*self.notes], doubts=[*self.doubts], left_out=Counter())


def _in_order(column: pd.Series, order: NDArray[np.intp]) -> Any:
    if column.dtype not in (np.int64, np.float64):
        return column.array.take(order)
    values = column.to_numpy()
    ordered = np.empty_like(values)
    map_rows(lambda rows: values.take(order[rows], out=ordered[rows], mode="clip"), len(order))
    return ordered


def named_distinctly(rows: pd.DataFrame, names: Any) -> pd.DataFrame:
    """A second x becomes x.1, as in pandas, and a column without a name gets its number."""
    seen: Counter[str] = Counter()
    distinct: dict[str, None] = {}
    for place, name in enumerate(names):
        name = base = str(name).strip() or str(place + 1)
        while name in distinct:
            seen[base] += 1
            name = f"{base}.{seen[base]}"
        distinct[name] = None
    return rows.set_axis(list(distinct), axis=1)


def rows_of_positions(positions: NDArray[Any], frames: Any = None, individuals: Any = None) -> pd.DataFrame:
    """From (frames, individuals, d). Frames and individuals are numbered from 0 unless they are given."""
    length, n, dimensions = positions.shape
    names = pd.Index(np.arange(n) if individuals is None else individuals)
    names = names if names.is_unique else pd.RangeIndex(n)
    columns = {
        "frame": np.repeat(np.arange(length) if frames is None else np.asarray(frames), n),
        "id": names.take(np.tile(np.arange(n), length)),
    }
    axes = {"xyz"[axis]: positions[..., axis].astype(np.float64).ravel() for axis in range(dimensions)}
    return pd.DataFrame(columns | axes, copy=False)
