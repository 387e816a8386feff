"""What the rules' directives share."""

import platform
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from flockcast.pipeline.planning import costs
from flockcast.study import workflow_folder

_MAX_GROUPED_FRACTION = 1 / 16  # of max_runtime


def conda_env(name: str) -> str:
    """The env with every package pinned, where there is one for this platform; else the one with ranges."""
    pinned = (sys.platform, platform.machine()) == ("linux", "x86_64")
    return str(workflow_folder() / "envs" / ("linux-64" if pinned else "") / f"{name}.yaml")


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint; without names it matches nothing."""
    return "|".join(names) or "(?!)"


@dataclass(frozen=True)
class _Runtime:
    cost: Callable[[Any], costs.Cost]
    most: int

    def __call__(self, wildcards: Any, attempt: int) -> int:
        return min(self.cost(wildcards).runtime(attempt), self.most)


def resources(cost: Callable[[Any], costs.Cost], max_runtime: int) -> dict[str, Callable[..., int]]:
    """Snakemake's resources for a job's cost. Memory and time double at each retry, time up to `max_runtime`."""
    return {
        "mem_mb": lambda wildcards, attempt: cost(wildcards).mem_mb(attempt),
        "runtime": _Runtime(cost, max_runtime),
        "disk_mb": lambda wildcards: cost(wildcards).disk_mb,
    }


def is_short(cost: costs.Cost, max_runtime: int) -> bool:
    """Whether a job may share a cluster submission with others, whose runtimes add up."""
    return cost.runtime() <= _MAX_GROUPED_FRACTION * max_runtime


def group_if_short(
    name: str, cost: Callable[[Any], costs.Cost], max_runtime: int, is_submitting: Callable[[], bool]
) -> Callable[[Any], str | None]:
    """Return a rule's `group` function, which leaves long jobs out of the group `name`."""
    return lambda wildcards: name if is_submitting() and is_short(cost(wildcards), max_runtime) else None


def cost_of(job: Any) -> costs.Cost | None:
    """The estimate behind a job's `resources`. A user's own rule has none, nor has one whose runtime they have set."""
    runtime = getattr(job.rule.resources.get("runtime"), "_evaluator", None)
    return runtime.cost(job.wildcards) if isinstance(runtime, _Runtime) else None
