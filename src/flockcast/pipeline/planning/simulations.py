"""For the rule `simulate`: what it waits for and samples, and on a cluster a long block's chain of jobs."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.measures.catalogue import Configured
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.keys import Block
from flockcast.pipeline.layout import leg_file, runs_file
from flockcast.pipeline.planning import costs
from flockcast.pipeline.planning.directives import is_short
from flockcast.pipeline.planning.guards import refusing
from flockcast.pipeline.planning.runs import block
from flockcast.pipeline.stored.unfinished import steps_done

_SLACK = 2  # a chain has jobs enough for a machine this much slower; those left over end at once


class SimulationPlan:
    """`submitting` tells whether this process sends jobs to a cluster. A job there is told what to run."""

    def __init__(self, config: Config, submitting: Callable[[], bool], cores: Callable[[], int]) -> None:
        self._config, self._submitting, self._cores = config, submitting, cores
        self._chain = cache(self._plan_chain)  # the plan must not shift while the jobs make progress

    @refusing
    def sampled(self, wildcards: Any) -> list[Configured]:
        config, wanted = self._config, block(wildcards)
        for measure in map(config.measure, wanted.sampled):
            measure.require_room_for(wanted.condition.n)
            if measure.takes == "stretch":
                raise FlockcastError(f"{measure.name} cannot be taken as a run goes: leave it out of measure~")
        return [config.configured(name) for name in wanted.sampled]

    @refusing
    def threads(self, wildcards: Any) -> int:
        return self._whole_cost(block(wildcards)).threads

    @refusing
    def cost(self, wildcards: Any) -> costs.Cost:
        """Snakemake asks again just before it submits a job, so one that has little left to do asks for little time."""
        wanted = block(wildcards)
        whole = self._whole_cost(wanted)
        if self._is_short(wanted):
            return whole
        left = self._left(wanted) * whole.seconds + whole.disk / 1e8
        return replace(whole, seconds=left)

    @refusing
    def group(self, wildcards: Any) -> str | None:
        """A group's runtime is the sum along its longest path, which on a ramp is the whole ramp."""
        wanted = block(wildcards)
        return "runs" if self._submitting() and self._is_short(wanted) and not wanted.previous else None

    @refusing
    def waits_for(self, wildcards: Any) -> list[str]:
        """The leg before, or else the block before on a ramp. Runs that exist need neither."""
        wanted, (done, legs) = block(wildcards), self._chain(block(wildcards))
        leg = int(wildcards.get("leg", legs + 1))
        if legs and leg > 1:
            return [leg_file(str(wanted), str(done), str(leg - 1))]
        previous = wanted.previous and runs_file(wanted.previous)
        return [previous] if previous and (Path(previous).exists() or not Path(runs_file(wanted)).exists()) else []

    @property
    def seconds_a_leg(self) -> float:
        """With time to start the job, and to write the last checkpoint."""
        return 0.95 * 60 * self._config.max_runtime - 30

    def _plan_chain(self, wanted: Block) -> tuple[int, int]:
        """The steps done so far, which name the chain, and its legs before the job that ends it."""
        if not self._submitting() or self._is_short(wanted):
            return 0, 0
        whole, left = self._whole_cost(wanted), self._left(wanted)
        seconds = _SLACK * left * whole.seconds / min(whole.threads, self._cores())
        return round((1 - left) * wanted.steps * len(wanted.seeds)), max(0, math.ceil(seconds / self.seconds_a_leg) - 1)

    def _whole_cost(self, wanted: Block) -> costs.Cost:
        return costs.simulate(wanted, map(self._config.measure, wanted.sampled))

    def _is_short(self, wanted: Block) -> bool:
        return is_short(self._whole_cost(wanted), self._config.max_runtime)

    def _left(self, wanted: Block) -> float:
        """The share of the block's steps that is neither checkpointed nor in another block."""
        from flockcast.pipeline.simulating.donors import find_donors

        done = steps_done(Path(runs_file(wanted)).parent, wanted)
        for seed, donor in find_donors(wanted, Path()).items():
            done[seed - wanted.seeds.first] = max(done[seed - wanted.seeds.first], donor.steps)
        return float(1 - done.mean() / wanted.steps) if wanted.steps else 0.0
