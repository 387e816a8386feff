"""The top level of the config."""

import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from flockcast.dynamics.model import Condition
from flockcast.errors import about
from flockcast.forecast.networks import catalogue as networks
from flockcast.forecast.outputs import POSITIONS
from flockcast.measures.catalogue import BUILT_IN, Configured, declared_measure
from flockcast.measures.clustering.limits import require_countable
from flockcast.measures.declaration import Measure
from flockcast.pipeline.config.grids import Grid
from flockcast.pipeline.config.pictures import AnyMovie, AnyPanels, Style
from flockcast.pipeline.config.recordings import Recording
from flockcast.pipeline.config.studies import Study
from flockcast.pipeline.config.tasks import AnyTask, RecordedTask, Task
from flockcast.pipeline.config.values import (
    Choice,
    Count,
    Minutes,
    Name,
    Named,
    OwnName,
    Real,
    Section,
    distinct,
    key,
    listed,
    without_nulls,
)
from flockcast.pipeline.layout import RESERVED_COLUMNS, SHARED_FOLDERS


class Config(Section):
    """All but the papers' section, which `papers` adds."""

    studies: Named[Study] = key("Scan the model over a grid, to get a table and figures. Each name is a target.", {})
    snapshots: Named[AnyPanels] = key(
        "Draw single states, with a list of panels for each figure. Each name is a target.", {}
    )
    movies: Named[AnyMovie] = key("Film a run or recorded tracks. Each name is a target.", {})
    tracks: Named[Recording] = key(
        "List files of recorded tracks to measure, draw or forecast. Each name is a target.", {}
    )
    forecasts: Named[AnyTask] = key(
        "Train and score networks, on simulated runs or on recorded tracks. Each name is a target.", {}
    )
    skill_in_figures: Annotated[list[Name], listed(), AfterValidator(distinct)] = key(
        "The target `figures` also builds the figures of these tasks under `forecasts`.", []
    )
    code: Annotated[dict[OwnName, str], BeforeValidator(without_nulls)] = key(
        "For each [measure or network of your own](own-code.md), name the Python file that declares it.", {}
    )
    measure_options: dict[Choice[str], dict[str, Any]] = key(
        "Set the options of [measures](measures.md) by their names, as in `correlation: {bins: 40}`. The "
        "`contact_radius` of an entry under `tracks` goes before one that is set here.",
        {},
    )
    contact_angle: Real = key(
        "Two individuals touch only if their headings differ by less than this, in radians.", math.pi, gt=0, le=3.1416
    )
    style: Style = key("Set the resolution and the size of the text in all figures.", Style())
    subfolder: Name | None = key("Keep figures, tables, movies and the archive in `results/SUBFOLDER/`.", None)
    max_runtime: Minutes = key(
        "No job on a cluster asks for longer than this. Give minutes, or write `90m`, `24h` or `7d`.", 1440
    )
    verify_sample: Count | None = key(
        "The target `verify` recomputes only so many blocks of runs. By default it takes all.", None
    )

    custom: Annotated[dict[str, Any], BeforeValidator(lambda entries: {} if entries is None else entries)] = key(
        "Put any keys for [your own rules](clusters-and-archives.md#your-own-rules) here. They read them from "
        '`config["custom"]`.',
        {},
    )

    @model_validator(mode="after")
    def _check_config(self) -> Self:
        if self.subfolder and self.subfolder.lower() in SHARED_FOLDERS:
            raise ValueError(f"results/{self.subfolder} is one of the workflow's own folders: choose another subfolder")
        for name in self.skill_in_figures:
            if name not in self.forecasts:
                raise ValueError(f"skill_in_figures names {name}, which is not under forecasts")
        for name, task in self.forecasts.items():
            for network in task.networks:
                with about(f"forecasts.{name}.networks"):
                    networks.declared_network(network, self.code)
            if isinstance(task, Task):
                self._check_conditions(name, task)
            else:
                self._check_tracks(name, task)
        for name in self.code:
            if name in (*BUILT_IN, *networks.BUILT_IN, *networks.BASELINES, *RESERVED_COLUMNS, POSITIONS):
                raise ValueError(f"code.{name}: that name is one of flockcast's own: choose another")
        for name, options in self.measure_options.items():
            known = [each for each in self.measure(name).options if each not in ("threads", "features")]
            if unknown := set(options) - set(known):
                raise ValueError(f"measure_options.{name} has no {min(unknown)}; it has {', '.join(known) or 'none'}")
        return self

    def _check_conditions(self, name: str, task: Task) -> None:
        if not self.scored(name):
            raise ValueError(f"forecasts.{name} has nothing to score: give it conditions")
        conditions = task.pooled + self.scored(name)
        for condition in conditions:
            condition.require_forecastable()
            if task.needs_k:
                with about(f"forecasts.{name}"):
                    require_countable(condition.n)
        if task.pool and len({condition.model for condition in conditions}) > 1:
            raise ValueError(f"forecasts.{name} has a pool, so all its conditions must have the same model")

    def _check_tracks(self, name: str, task: RecordedTask) -> None:
        for split, (tracks, _) in task.splits.items():
            if tracks not in self.tracks:
                there = f"which has {', '.join(self.tracks)}" if self.tracks else "which is empty"
                raise ValueError(f"forecasts.{name}.{split} names {tracks}, which is not under tracks, {there}")
            for option in ("heading_step", "features", "contact_radius"):
                if getattr(self.tracks[tracks], option) != getattr(self.tracks[task.train], option):
                    raise ValueError(f"forecasts.{name} needs the same {option} for {task.train} and {tracks}")

    @property
    def products(self) -> str:
        """The folder of all that is named by the config, and not by a key."""
        return f"results/{self.subfolder}" if self.subfolder else "results"

    def table(self, name: str) -> str:
        return f"{self.products}/tables/{name}.csv"

    def scored(self, task: str) -> list[Condition]:
        return list(dict.fromkeys(condition for grid in self.grids_of(task) for condition in grid.conditions))

    def grids_of(self, task: str) -> list[Grid]:
        return getattr(self.forecasts[task], "conditions", [])

    def measure(self, name: str) -> Measure:
        return declared_measure(name, self.code).load(Measure)

    def configured(self, name: str, **of_entry: Any) -> Configured:
        """With the options that the measure takes, and no others: a change of these is what reruns it.

        What an entry under `tracks` or `forecasts` sets itself goes before `measure_options`.
        """
        layers = [{"contact_angle": self.contact_angle}, self.measure_options.get(name, {}), of_entry]
        offered = {option: value for layer in layers for option, value in layer.items() if value is not None}
        taken = {option: value for option, value in offered.items() if option in self.measure(name).options}
        return Configured(declared_measure(name, self.code), taken)
