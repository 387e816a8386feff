"""Whether a job's results are current, by the records beside them.

Snakemake's own records do not serve: only the driver writes them, it keeps them apart from the results, and it
takes a result without one for current. rules/records.smk puts this judge in their place, for our rules alone.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.measures.catalogue import digest_user_measures
from flockcast.pipeline.planning.guards import refusing
from flockcast.pipeline.records import (
    SIMULATE,
    Origin,
    Record,
    content_mark,
    get_lineage,
    is_result,
    read_record,
    write_record,
)
from flockcast.study import get_stage

Replay = Callable[[str, Record | None, Any], str | None]
_CHANGED = {
    "rule": "another rule made it",
    "code": "the code has changed",
    "settings": "the settings have changed",
    "inputs": "what it is made from has changed",
}


class Judge:
    """`replay` is `simulating.replay.replay`, which the planner may not import unless it is needed."""

    def __init__(self, dag: Any, replay: Replay) -> None:
        self._dag, self._replay = dag, replay
        self._wanted, self._content, self._lineage = cache(self._origin), cache(content_mark), cache(get_lineage)

    @refusing
    def objection(self, job: Any) -> str | None:
        """Why the job must run again, if it must. A missing result is Snakemake's to make, once it is needed."""
        judge = self._of_runs if get_stage(job.rule) == SIMULATE else self._of_derived
        paths = [str(path) for path in job.output if Path(path).exists()]
        return next(filter(None, (judge(path, read_record(path), job) for path in paths)), None)

    def _of_derived(self, path: str, record: Record | None, job: Any) -> str | None:
        if record is None:
            return f"{path} has no record"
        if record.content != self._content(path):
            raise FlockcastError(f"{path} is cut short, or was edited: delete or move it, and run again")
        for part, then, now in zip(Origin._fields, record.origin, self._wanted(job), strict=True):
            if then != now:
                return _CHANGED[part]
        if any(Path(source).exists() and self._content(source) != mark for source, mark in record.read.items()):
            return _CHANGED["inputs"]
        return None

    def _of_runs(self, path: str, record: Record | None, job: Any) -> str | None:
        """Runs may have taken weeks, so they are simulated again only if their numbers would differ."""
        current = Record(self._wanted(job), self._content(path), {})
        if record and record._replace(probe=None, user_code=None) == current:
            return None
        sampled = job.params.sampled
        probe = self._replay(path, record if record and record.content == current.content else None, sampled)
        if probe is None:
            return "the simulator, or a measure that is taken as it goes, now gives other numbers"
        with suppress(FlockcastError):  # in a read-only study, the next start replays again
            write_record(path, current._replace(probe=probe, user_code=digest_user_measures(sampled)))
        return None

    def _origin(self, job: Any) -> Origin:
        makers = {str(path): maker for maker, paths in self._dag.dependencies[job].items() for path in paths}
        lineages, stage = {}, str(get_stage(job.rule))
        for path in map(str, job.input):
            if path in makers and get_stage(makers[path].rule):
                lineages[path] = self._wanted(makers[path]).lineage
            elif is_result(path) or Path(path).exists():
                lineages[path] = self._lineage(path)
        origin = Origin.of(job, stage, lineages)
        if len(lineages) < len(set(job.input)) and (record := read_record(job.output[0])):
            # A user's rule makes the missing input, as with temp(). Snakemake decides whether that rule reruns.
            return origin._replace(inputs=record.origin.inputs)
        return origin
