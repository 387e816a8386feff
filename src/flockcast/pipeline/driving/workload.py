"""The order and the threads of the jobs on one machine, by their estimated seconds, so that no core is left idle."""

import math
import time
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

from flockcast.machine import get_memory_limit
from flockcast.pipeline.planning.costs import Cost
from flockcast.pipeline.planning.directives import cost_of

_UNKNOWN = Cost(0, 1)


class Workload:
    def __init__(self, dag: Any, cores: int) -> None:
        self._cores, self._memory, self._ends = cores, get_memory_limit(), dict[Any, float]()
        self.cost = cache(lambda job: cost_of(job) or _UNKNOWN)
        self._paths: dict[Any, float] = {}
        jobs = set(dag.needrun_jobs())
        later = {job: jobs.intersection(dag.depending[job]) for job in jobs}
        for job in TopologicalSorter(later).static_order():
            self._paths[job] = self.cost(job).seconds + max(map(self._paths.__getitem__, later[job]), default=0)

    def rank(self, job: Any) -> float:
        """The seconds of the longest chain of jobs that begins with this one. Such chains must start first."""
        return self._paths.get(job, 0)

    def started(self, job: Any) -> None:
        self._ends[job] = time.monotonic() + self.cost(job).seconds / max(1, job.threads)

    def seconds_left(self, waiting: Iterable[Any], running: Iterable[Any]) -> float:
        """On one core."""
        now = time.monotonic()
        begun = sum(max(0, self._ends.get(job, now) - now) * job.threads for job in running if not job.is_group())
        return float(begun + sum(self.cost(job).seconds for job in waiting))

    def threads(self, job: Any, seconds_left: float) -> int:
        """Its share of the cores: that of the work which is left, or that of the memory if this is more.

        With more, it would wait for other jobs to end, and leave their cores idle meanwhile.
        """
        cost = self.cost(job)
        share = max(cost.seconds / max(seconds_left, cost.seconds), 1e6 * cost.mem_mb() / self._memory)
        return min(cost.threads, math.ceil(self._cores * share))
