"""For the rules of a block of runs: its key, and the states that a rule needs it to have."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.measures.catalogue import Configured
from flockcast.measures.clustering.limits import require_countable
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.keys import MAX_SAVED_TIMES, Block
from flockcast.pipeline.layout import RUNS
from flockcast.pipeline.planning import costs
from flockcast.pipeline.planning.guards import refusing
from flockcast.plots.colourings import COLOURINGS


@cache
def _parse_block(key: str) -> Block:
    return Block.parse(key) if Path(RUNS, key, "run.h5").exists() else Block.parse(key, MAX_SAVED_TIMES)


@refusing
def block(wildcards: Any) -> Block:
    return _parse_block(wildcards.block)


@refusing
def saved_states(wildcards: Any) -> str:
    if not block(wildcards).times:
        raise FlockcastError(f"{wildcards.block} saves no states: add their times to the path, as in steps~100/t~0_100")
    return f"{RUNS}/{wildcards.block}/run.h5"


@refusing
def countable_states(wildcards: Any) -> str:
    require_countable(block(wildcards).condition.n)
    return saved_states(wildcards)


@refusing
def coloured_states(wildcards: Any) -> str:
    COLOURINGS[wildcards.colour].require_room_for(block(wildcards).condition.n)
    return saved_states(wildcards)


@refusing
def initial_states(wildcards: Any) -> str:
    block(wildcards).condition.require_forecastable()
    if block(wildcards).times[:1] != (0,):
        raise FlockcastError(f"graphs are built from the state at t = 0: add t~0 to {wildcards.block}")
    return saved_states(wildcards)


@dataclass(frozen=True)
class MeasurePlan:
    """For the rule that takes any measure on a block."""

    config: Config

    @refusing
    def configured(self, wildcards: Any) -> Configured:
        return self.config.configured(wildcards.measure)

    @refusing
    def states(self, wildcards: Any) -> str:
        measure = self.config.measure(wildcards.measure)
        measure.require_room_for(block(wildcards).condition.n)
        of_states = measure.needs and measure.name not in block(wildcards).sampled
        return saved_states(wildcards) if of_states else f"{RUNS}/{wildcards.block}/run.h5"

    @refusing
    def cost(self, wildcards: Any) -> costs.Cost:
        return costs.compute_measure(block(wildcards), self.config.measure(wildcards.measure))
