"""The files, the table and the figures of a study."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property, partial

import pandas as pd
from matplotlib.figure import Figure

from flockcast.dynamics.model import MODEL_PARAMETERS
from flockcast.errors import FlockcastError
from flockcast.measures.clustering.limits import require_countable
from flockcast.measures.loop import find_steady_start
from flockcast.measures.statistics.steady import SteadyState
from flockcast.pipeline.config.studies import Study
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.keys import Block
from flockcast.pipeline.layout import K_FILES, measure_file, run_files
from flockcast.pipeline.numbers import studies as numbers
from flockcast.pipeline.planning.blocks import cover
from flockcast.pipeline.planning.guards import refusing
from flockcast.pipeline.planning.recipe import Recipe
from flockcast.pipeline.planning.starts import points, start_kind
from flockcast.pipeline.stages.gather import Gathering
from flockcast.plots import curves, ramps, scans

_TAKEN = {*MODEL_PARAMETERS, *(field.name for field in fields(SteadyState)), "rho", "steps", "convergence_time"}


def _in_table(column: str) -> str:
    """The measure `speed` must not pass for the parameter."""
    return f"mean_{column}" if column in _TAKEN else column


class StudyPlan:
    def __init__(self, config: Config, name: str, study: Study) -> None:
        self.name, self.study, self.table = name, study, config.table(name)
        varied = sorted(study.varied, key=lambda axis: axis != "eta") if study.ramp else study.varied
        self.axes = varied or ["eta"]
        if len(study.start) > 1:
            self.axes.append("start")
        if study.ramp:
            self.axes.append("ramp")
        self.rows = len(study.densities) * len(study.seeds) * len(study.start) * (1 + study.ramp)
        with self._naming():
            self._measures = [config.measure(each) for each in study.measure if each != "va"]
            self._times, self._sampled = study.saved_times(self._measures), study.sampled(self._measures)
            if set(study.measure) & set(K_FILES):
                for condition in study.conditions:
                    require_countable(condition.n)

    @cached_property
    @refusing
    def start_kinds(self) -> list[str]:
        """A file is read only once the study is wanted, for the workflow itself may have to make it first."""
        with self._naming():
            kinds = [start_kind(start, self.study.conditions) for start in self.study.start]
            if len(set(kinds)) < len(kinds):
                raise FlockcastError("two of its starts hold the same state")
        return kinds

    @cached_property
    @refusing
    def blocks(self) -> list[Block]:
        """One of all seeds for each condition and start."""
        study = self.study
        with self._naming():
            return [
                Block(condition, study.seeds, study.steps, self._times, 0, start, study.every or 0, self._sampled)
                for kind in self.start_kinds
                for condition, start in points(study, kind)
            ]

    def runs(self, *names: str) -> list[str]:
        """Some files of each block; by default those that the table is made from."""
        names = names or ("order.parquet", *self._columns)
        return [path for block in self.blocks for path in run_files(cover(block), *names)]

    @property
    def gathering(self) -> Gathering:
        study, block = self.study, self.blocks[0]
        rows = [(each.condition, each.start, study.densities[each.condition]) for each in self.blocks]
        steady_from = dict.fromkeys(self._columns, self._first_steady_time)
        steady_from |= {self._file(name): block.steady_samples[0] for name in self._sampled}
        return Gathering(study.seeds, rows, study.ramp, self._columns, steady_from)

    @property
    def _first_steady_time(self) -> int:
        return self._times[find_steady_start(self._times, self.study.steps)] if self._times else 0

    @property
    def measured(self) -> list[str]:
        return [name for columns in self._columns.values() for name in columns.values()]

    @cached_property
    def _columns(self) -> dict[str, dict[str, str]]:
        return {
            self._file(each.name): {"k": each.name}
            if self._file(each.name) in K_FILES.values()
            else {column: _in_table(column) for column in (*each.numbers, *each.counts)}
            for each in self._measures
            if each.numbers
        }

    def _file(self, measure: str) -> str:
        return measure_file(measure, sampled=measure in self._sampled)

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise FlockcastError(f"the study {self.name}: {error}") from None

    def recipes(self) -> Iterator[tuple[str, Recipe]]:
        name, seeds, ramp = self.name, self.study.seeds, self.study.ramp
        labels = {_in_table(column): label for each in self._measures for column, label in each.numbers.items()}
        layout = scans.Layout(tuple(self.axes), tuple(self.study.rho or ()))
        drawing = partial(scans.study, layout=layout, measured=list(labels.items()))
        yield name, scan([self], drawing, f"Study ``{name}``: steady values and their errors.")
        if ramp:
            drawing = partial(ramps.loops, layout=layout)
            yield f"{name}_loop", scan([self], drawing, f"Study ``{name}``: the order as the noise rises and falls.")
        elif len(self.axes) == 2 and "start" not in self.axes:
            drawing = partial(scans.phase_diagram, layout=layout)
            yield f"{name}_map", scan([self], drawing, f"Study ``{name}``: order and susceptibility.")
        if "contacts" in self.study.measure and "contacts" not in self._sampled:
            sizes = partial(numbers.cluster_sizes, seeds=seeds, ramp=ramp, first_time=self._first_steady_time)
            caption = f"Study ``{name}``: sizes of contact clusters."
            yield f"{name}_sizes", Recipe(lambda: self.runs("contacts.parquet"), sizes, scans.cluster_sizes, caption)
        for each in self._measures:
            if each.against:
                files, x = partial(self.runs, self._file(each.name)), each.against
                means = partial(numbers.mean_curves, seeds=seeds, ramp=ramp, x=x.name, values=list(each.labels))
                drawing = partial(curves.by_condition, against=x, labels=list(each.labels.items()))
                caption = f"Study ``{name}``: ``{each.name}``, as the mean over runs and its standard error."
                yield f"{name}_{each.name}", Recipe(files, means, drawing, caption, 100 * self.rows)


def scan(studies: list[StudyPlan], drawing: Callable[[pd.DataFrame], Figure], caption: str) -> Recipe:
    """A figure of the means over each condition's runs."""
    measured = list(dict.fromkeys(name for study in studies for name in study.measured))
    means = partial(numbers.scan, along=[study.axes[0] for study in studies], measured=measured)
    return Recipe(lambda: [study.table for study in studies], means, drawing, caption, sum(s.rows for s in studies))
