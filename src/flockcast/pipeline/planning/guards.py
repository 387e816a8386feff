"""Refusals before any job starts."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.machine import require_memory
from flockcast.pipeline.records import LEG, SIMULATE
from flockcast.study import get_stage


def refusing[Answer](function: Callable[..., Answer]) -> Callable[..., Answer]:
    """Stop at a user's mistake with its message alone; Snakemake would wrap it in a traceback."""

    @wraps(function)
    def guarded(*arguments: Any, **named: Any) -> Answer:
        try:
            return function(*arguments, **named)
        except FlockcastError as error:
            sys.exit(f"flockcast: {error}")

    return guarded


@contextmanager
def unwrapping(wrapper: type[Exception]) -> Iterator[None]:
    """As `refusing`, for a mistake that Snakemake has already caught and put into a `wrapper`."""
    try:
        yield
    except wrapper as error:
        cause: BaseException | None = error
        while cause := cause and cause.__context__:
            if isinstance(cause, FlockcastError):
                sys.exit(f"flockcast: {cause}")
        raise


@refusing
def require_means(jobs: Iterable[Any], on_this_machine: bool, in_conda: bool) -> None:
    """Refuse those of our jobs that cannot fit in memory or on the disk, or would hold a GPU that they cannot use."""
    needed = largest = 0.0
    for job in (job for job in jobs if job.output and get_stage(job.rule)):
        if in_conda and job.resources.get("gpu") and b"pytorch-cpu" in job.conda_env.content:
            raise FlockcastError(
                f"{job.rule.name} asks for a GPU, and its conda env has torch for the CPU: leave out --sdm conda, "
                "ask for no GPU, or pin pytorch-gpu as envs/networks.yaml describes"
            )
        if on_this_machine:
            require_memory(f"making {job.output[0]}", 1e6 * job.resources.mem_mb, "ask for less, or use a cluster")
        if not Path(job.output[0]).exists():
            size = 1e6 * (job.resources.disk_mb - 1)  # each estimate was rounded up
            needed += 0 if get_stage(job.rule) == LEG else size
            largest = max(largest, size if get_stage(job.rule) == SIMULATE else 0)
    needed += largest  # a block is there twice while its run.h5 is written
    free = shutil.disk_usage("results" if Path("results").exists() else ".").free
    if needed > free:
        raise FlockcastError(
            f"the results would take about {needed / 1e9:,.2f} GB, and the disk has {free / 1e9:,.2f} GB free: "
            "ask for fewer runs or saved times, or make room"
        )
