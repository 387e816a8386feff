"""All that the config asks for, by name, and the files of each target."""

from collections.abc import Iterable
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.planning import costs
from flockcast.pipeline.planning.forecasts import ForecastPlan
from flockcast.pipeline.planning.guards import refusing
from flockcast.pipeline.planning.pictures import PicturePlan
from flockcast.pipeline.planning.recipe import Recipe
from flockcast.pipeline.planning.recordings import RecordingPlan
from flockcast.pipeline.planning.runs import MeasurePlan
from flockcast.pipeline.planning.studies import StudyPlan
from flockcast.plots.style import Look


class Plan:
    @refusing
    def __init__(self, config: Config) -> None:
        self.config, self.look = config, Look(**vars(config.style))
        self.studies = {name: StudyPlan(config, name, study) for name, study in config.studies.items()}
        self.recordings = {name: RecordingPlan(config, name) for name in config.tracks}
        self.measures, self.forecasts = MeasurePlan(config), ForecastPlan(config, self.recordings)
        self.track_tables = {name: table for each in self.recordings.values() for name, table in each.tables.items()}
        self.pictures = PicturePlan(config, self.recordings)
        self.recipes: dict[str, Recipe] = {}
        self._taken: set[str] = set()
        for task in config.forecasts:
            self.reserve(f"scores_{task}", f"costs_{task}")
            self.add(self.forecasts.recipes(task).items())
        parts: list[StudyPlan | PicturePlan | RecordingPlan] = [
            *self.studies.values(),
            self.pictures,
            *self.recordings.values(),
        ]
        self._own = [name for part in parts for name in self.add(part.recipes())]

    def add(self, recipes: Iterable[tuple[str, Recipe]]) -> list[str]:
        listed = list(recipes)
        self.reserve(*(names := [name for name, _ in listed]))
        self.recipes.update(listed)
        return names

    def reserve(self, *names: str) -> None:
        """Figures share one folder and tables another, and some file systems ignore case."""
        for name in names:
            if name.lower() in self._taken:
                raise FlockcastError(f"the name {name} is used twice, or is one of the workflow's own: choose another")
            self._taken.add(name.lower())

    def figure_files(self, names: Iterable[str]) -> list[str]:
        return [f"{self.config.products}/figures/{name}.{ending}" for name in names for ending in ("png", "pdf", "csv")]

    def figures(self) -> list[str]:
        return self.featured() + self.skill(self.config.skill_in_figures)

    def featured(self) -> list[str]:
        """What the target `figures` is mainly for."""
        return self.own_studies()

    def skill(self, tasks: Iterable[str]) -> list[str]:
        return [path for task in tasks for path in self.figure_files(self.forecasts.recipes(task))]

    def own_studies(self) -> list[str]:
        movies = [path for name in self.config.movies for path in self.pictures.movie_files(name)]
        return self.figure_files(self._own) + movies + self.skill(self.forecasts.recorded)

    def deposited(self) -> tuple[list[str], list[str], list[str]]:
        """The studies, the tasks and the other tables that an archive holds in any case."""
        of_tracks = [*self.track_tables, *(each.summary for each in self.recordings.values())]
        return list(self.config.studies), [], of_tracks

    def study_cost(self, wildcards: Any) -> costs.Cost:
        return costs.tables(self.studies[wildcards.study].rows)

    def figure_cost(self, wildcards: Any) -> costs.Cost:
        return costs.tables(self.recipes[wildcards.figure].rows)
