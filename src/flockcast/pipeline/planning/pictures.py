"""The files of snapshots and movies."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.pipeline.config.pictures import Movie, OfTracks, Snapshot, TracksMovie, TracksSnapshot
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.keys import Block, Seeds, StartKey
from flockcast.pipeline.layout import RUNS, runs_file
from flockcast.pipeline.numbers import pictures as numbers
from flockcast.pipeline.planning import costs
from flockcast.pipeline.planning.recipe import Recipe
from flockcast.pipeline.planning.recordings import RecordingPlan
from flockcast.plots import snapshots as drawings
from flockcast.plots.colourings import COLOURINGS, Contact
from flockcast.plots.scene import MOST_FRAMES, View

_BYTES_A_ROW, _FEWEST_IN_A_FLOCK = 30, 20  # to guess from a file's size what a movie of it holds


def snapshots(panels: list[Snapshot], caption: str) -> Recipe:
    return _snapshots([_particles(panel) for panel in panels], caption, sum(panel.N for panel in panels))


def _snapshots(states: list[str], caption: str, particles: int) -> Recipe:
    return Recipe(lambda: states, numbers.snapshots, drawings.snapshots, caption, 1e4 + particles)


def _block(picture: Snapshot | Movie) -> Block:
    seeds, start = Seeds(picture.seed, picture.seed), StartKey(picture.start)
    if isinstance(picture, Snapshot):
        return Block(picture.condition, seeds, picture.t, (picture.t,), start=start)
    return Block(
        picture.condition, seeds, picture.steps, tuple(range(0, picture.steps + 1, picture.every)), start=start
    )


def _particles(picture: Snapshot | Movie) -> str:
    return f"{RUNS}/{_block(picture)}/particles-{picture.colour}.parquet"


@dataclass(frozen=True)
class Shot:
    """What a panel or a movie shows of recorded tracks."""

    source: RecordingPlan
    reading: dict[str, Any]
    view: View

    @property
    def rows(self) -> float:
        return self.source.byte_count / _BYTES_A_ROW / (self.view.every or 1)


class PicturePlan:
    def __init__(self, config: Config, recordings: dict[str, RecordingPlan]) -> None:
        self._config, self._recordings = config, recordings
        self.simulated = {name: movie for name, movie in config.movies.items() if isinstance(movie, Movie)}
        self.shots: dict[str, Shot] = {}  # by their folders under frames/
        for name, movie in config.movies.items():
            if isinstance(movie, TracksMovie):
                self.shots[f"movie-{name}"] = self._shot(f"movies.{name}", movie, every=movie.every)
        for name, panels in config.snapshots.items():
            for place, panel in enumerate(panels):
                if isinstance(panel, TracksSnapshot):
                    self.shots[f"panel-{name}-{place}"] = self._shot(f"snapshots.{name}", panel, time=panel.t)

    def recipes(self) -> Iterator[tuple[str, Recipe]]:
        for name, panels in self._config.snapshots.items():
            states = [
                _particles(panel) if isinstance(panel, Snapshot) else self._frames(f"panel-{name}-{place}", "particles")
                for place, panel in enumerate(panels)
            ]
            particles = sum(panel.N for panel in panels if isinstance(panel, Snapshot))
            yield name, _snapshots(states, f"Snapshots ``{name}``.", particles)

    def movie_files(self, name: str) -> list[str]:
        endings = ["gif", "mp4"] if shutil.which("ffmpeg") else ["gif"]
        if name in self.simulated:
            endings.append("gsd")
        return [f"{self._config.products}/movies/{name}.{ending}" for ending in endings]

    def movie_tables(self, wildcards: Any) -> dict[str, str]:
        if (movie := self.simulated.get(wildcards.name)) is None:
            return {table: self._frames(f"movie-{wildcards.name}", table) for table in ("particles", "va")}
        return {"particles": _particles(movie), "va": f"{RUNS}/{_block(movie)}/va.parquet"}

    def movie_cost(self, wildcards: Any) -> costs.Cost:
        if wildcards.name in self.simulated:
            block = self.movie_block(wildcards)
            return costs.draw_movie(len(block.times), len(block.times) * block.condition.n)
        rows = self.shots[f"movie-{wildcards.name}"].rows
        return costs.draw_movie(min(MOST_FRAMES, rows / _FEWEST_IN_A_FLOCK), rows)

    def movie_block(self, wildcards: Any) -> Block:
        return _block(self.simulated[wildcards.name])

    def movie_run(self, wildcards: Any) -> str:
        return runs_file(self.movie_block(wildcards))

    def _frames(self, shot: str, table: str) -> str:
        return f"{self._config.products}/frames/{shot}/{table}.parquet"

    def _shot(self, place: str, picture: OfTracks, time: float | None = None, every: int | None = None) -> Shot:
        if picture.tracks not in self._recordings:
            known = ", ".join(self._recordings) or "none"
            raise FlockcastError(f"{place}: {picture.tracks} is not an entry under tracks, which has {known}")
        source, contact = self._recordings[picture.tracks], Contact(None)
        if COLOURINGS[picture.colour].by_contact:
            contact = Contact(self._config.tracks[picture.tracks].contact_radius, self._config.contact_angle)
            if contact.radius is None:
                raise FlockcastError(f"{place}: the colour {picture.colour} needs tracks.{source.name}.contact_radius")
        reading = source.reading | ({} if picture.recording is None else {"recording": picture.recording})
        return Shot(source, reading, View(picture.colour, contact, picture.plane, picture.y_down, time, every))
