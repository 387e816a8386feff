"""The tables and the figures of recorded tracks."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from flockcast.errors import FlockcastError, about
from flockcast.measures.catalogue import Configured, default_measures
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.planning import costs
from flockcast.pipeline.planning.guards import refusing
from flockcast.pipeline.planning.recipe import Recipe
from flockcast.pipeline.records import digest_input
from flockcast.plots.tracks import quantities_of, track_curves, track_order, track_summary
from flockcast.readers.options import Reading
from flockcast.readers.paths import find_files, is_among
from flockcast.storage.tables import read_tables


class TrackTable(NamedTuple):
    """What one job measures: all numbers of the frames, or one curve."""

    recording: "RecordingPlan"
    measures: list[Configured]


class RecordingPlan:
    def __init__(self, config: Config, name: str) -> None:
        self.name, self._config, self._recording = name, config, config.tracks[name]
        self.reading = self._recording.reading
        with about(f"tracks.{name}"):
            Reading.of(self.reading)
            names = self._recording.measure or default_measures(self._recording.contact_radius)
            self._curves = {f"{name}_{each}": each for each in names if config.measure(each).against}
        self._numbers = [each for each in names if each not in self._curves.values()] or ["va"]
        self.tables = {name: self._table(self._numbers)} | {t: self._table([c]) for t, c in self._curves.items()}
        self.summary = f"{name}_summary"
        self.path, self._files = self._recording.path, list[Path]()

    @refusing
    def list_inputs(self, has_producer: Callable[[str], bool]) -> list[str]:
        """Return the inputs of the jobs that read these tracks. `has_producer` tells whether a rule outputs a path."""
        path = str(Path(self.path).expanduser())
        with about(f"tracks.{self.name}.path"):
            for table in map(self._config.table, [*self.tables, self.summary]):
                if os.path.normpath(path) == table or is_among(table, self._find_existing_files()):
                    raise FlockcastError(f"its table would overwrite {table}: move that file")
            is_pattern = any(character in path for character in "*?[") and not Path(path).exists()
            inputs = [path] if not is_pattern and has_producer(path) else map(str, find_files([path]))
            return [each for each in inputs if not _has_braces(each)]

    @property
    def file(self) -> dict[str, str]:
        """The rule's parameter. Snakemake reads braces in an input as wildcards, so such files are digested here."""
        digests = [digest_input(file) for file in self._find_existing_files() if _has_braces(str(file))]
        return {"path": self.path, "digests": " ".join(digests)}

    @property
    def byte_count(self) -> int:
        """The size of the files. Snakemake asks for a job's resources again once its inputs exist."""
        return sum(file.stat().st_size for file in self._find_existing_files())

    @property
    def cost(self) -> costs.Cost:
        size = self.byte_count
        return costs.Cost(10 * size, 1e-6 * size, imports_mb=700)

    def _find_existing_files(self) -> list[Path]:
        if not self._files:
            with suppress(FlockcastError):  # a rule may have yet to make them
                self._files = find_files([self.path])
        return self._files

    def recipes(self) -> Iterator[tuple[str, Recipe]]:
        numbers = quantities_of(map(self._config.measure, self._numbers))
        yield self._recipe(self.name, partial(track_order, quantities=numbers), "frame by frame")
        yield self._recipe(self.summary, partial(track_summary, quantities=numbers), "the means of each recording")
        for table, name in self._curves.items():
            curve = self._config.measure(name)
            assert curve.against
            drawing = partial(track_curves, against=curve.against, quantities=quantities_of([curve]))
            yield self._recipe(table, drawing, f"the curve ``{name}``")

    def _table(self, names: list[str]) -> TrackTable:
        return TrackTable(self, [self._config.configured(each, **self._recording.measuring) for each in names])

    def _recipe(self, table: str, drawing: Any, subject: str) -> tuple[str, Recipe]:
        caption = f"Tracks ``{self.name}``: {subject}."
        return table, Recipe(lambda: [self._config.table(table)], read_tables, drawing, caption)


def _has_braces(path: str) -> bool:
    return "{" in path
