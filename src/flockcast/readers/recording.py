"""One recording while it is being understood."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flockcast.errors import FlockcastError
from flockcast.geometry.box import Floats
from flockcast.readers.options import Reading
from flockcast.readers.table import LongTable
from flockcast.tracks.steps import map_rows


@dataclass
class Recording:
    """Its table, and what has been settled so far.

    Attributes:
        given: the columns that the user named.
        roles: the columns in use.
        source: of the headings.
        numbered: its times are frame numbers.
        start: the date or the time of day from which its times count in seconds, if they do.
    """

    long: LongTable
    reading: Reading
    given: Mapping[str, str]
    roles: dict[str, str]
    source: str
    geographic: bool
    numbered: bool = True
    start: str | None = None
    angle_unit: str | None = None

    @property
    def fps(self) -> float | None:
        return None if self.start else self.reading.fps or self.long.fps

    def take(self, roles: list[str]) -> Floats:
        """(rows, roles): these columns, which leave the table."""
        values = np.empty((len(self.long.rows), len(roles)))
        columns = [self.long.rows.pop(self.roles[role]).to_numpy() for role in roles]
        map_rows(lambda rows: np.stack([column[rows] for column in columns], axis=1, out=values[rows]), len(values))
        return values

    def doubt(self, doubt: str | None) -> None:
        if doubt:
            self.long.doubts.append(doubt)

    def suspect(self, doubt: str | None) -> None:
        """Stop at a doubt that would most likely make the result wrong, unless the user vouches for the file."""
        if doubt and not self.reading.trust:
            raise FlockcastError(f"{doubt}. If it is right as it is, add --trust")
        self.doubt(doubt)
