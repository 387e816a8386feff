"""The brief jobs of blocks, run one after another in a process for each core, before Snakemake schedules the rest.

A study may have thousands that take milliseconds, and Snakemake spends longer than that on starting one. Each is
still a job of the DAG, runs its rule's script, and leaves its own files, record and log.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from multiprocessing.connection import wait
from types import SimpleNamespace
from typing import Any

from flockcast.pipeline.driving.forker import run_in_passing
from flockcast.pipeline.driving.forks import Fork, Forker
from flockcast.study import get_stage

BRIEF = 1.0  # estimated seconds


def run_brief_jobs(
    dag: Any, ranks: Mapping[Any, float], forker: Forker, lanes: int, going_on: Callable[[], bool]
) -> Iterator[tuple[Any, int | None]]:
    """The ready jobs of `ranks`, highest first. Yields each, with its process's exit status if that has ended.

    The caller finishes a job in the DAG before it asks for the next.
    """
    rules = sorted({str(get_stage(job.rule)) for job in ranks})
    ready: list[tuple[float, float, int, Any]] = []
    idle: list[Fork] = []
    busy: dict[Any, tuple[Fork, Any]] = {}

    def queue(jobs: Iterable[Any]) -> None:
        for job in jobs:
            if job in ranks and job in dag.ready_jobs:
                heapq.heappush(ready, (-job.priority, -ranks[job], job.jobid, job))

    def fill_lanes() -> None:
        while ready and len(busy) < lanes and going_on():
            fork, job = idle.pop() if idle else forker.fork(*rules), heapq.heappop(ready)[-1]
            busy[fork.connection] = fork, job
            fork.start(_call_of(job))
            dag.register_running({job})
            job.log_info()

    try:
        queue(list(dag.ready_jobs))
        fill_lanes()
        while busy:
            fork, job = busy.pop(wait(list(busy))[0])
            if (status := fork.outcome()) is None:
                idle.append(fork)
            else:
                fork.connection.close()
            fill_lanes()  # so that no core waits for the bookkeeping
            yield job, status
            queue(dag.depending[job])
            fill_lanes()
    finally:
        for fork in [*idle, *(fork for fork, _ in busy.values())]:
            fork.connection.close()


def _call_of(job: Any) -> Callable[[], None]:
    seen_by_script = SimpleNamespace(
        input=job.input._plainstrings(),
        output=job.output._plainstrings(),
        log=job.log._plainstrings(),
        params=job.params,
        wildcards=job.wildcards,
        threads=1,
        shares_process=True,
    )
    stale = [str(path) for path in [*job.output, job.benchmark] if path and not path.is_flagged("update")]
    return partial(run_in_passing, str(get_stage(job.rule)), seen_by_script, stale)
