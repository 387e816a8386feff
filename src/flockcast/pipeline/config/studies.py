"""A study in the config."""

from itertools import pairwise, product
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from flockcast.dynamics.model import Condition
from flockcast.measures.declaration import Measure
from flockcast.pipeline.config.grids import Grid, require_within_run
from flockcast.pipeline.config.values import Count, SeedRange, Step, Times, Values, distinct, key, listed
from flockcast.pipeline.keys import MAX_RAMP, START_KIND


def _start(text: object) -> object:
    """A path keeps its letter case."""
    return text.strip().lower() if isinstance(text, str) and START_KIND.fullmatch(text.strip().lower()) else text


class Study(Grid):
    """A study is a grid of conditions, and says what to measure in each. v_a and its statistics are always measured."""

    seeds: SeedRange = key(
        "Each condition is run once for each seed. Give one, such as `7`, or a range, such as `0-49`."
    )
    steps: Step = key("Each run takes so many steps. Its second half is taken as the steady state.", ge=10)
    start: Annotated[list[str], listed(_start), Field(min_length=1), AfterValidator(distinct)] = key(
        "Runs [start](long-runs.md#starts) `random`, `ordered`, or from the last frame of a file that you name.",
        ["random"],
    )
    ramp: bool = key("Carry each flock up through the values of `eta` and down again, for `steps` at each.", False)
    measure: Values[str] = key("Take these [measures](measures.md) besides v_a, built in or your own.", [])
    times: Times | None = key(
        "Save and measure the states at these steps, as a list or as `500-1000by10`. By default it is the last.",
        None,
    )
    every: Count | None = key("Take the measures [as the runs go](long-runs.md#measuring), so many steps apart.", None)

    @model_validator(mode="after")
    def _check_study(self) -> Self:
        require_within_run(self.times or [], self.steps)
        if self.ramp and not 2 <= len(self.eta) <= MAX_RAMP:
            raise ValueError(f"a ramp goes through 2 to {MAX_RAMP:,} values of eta, not {len(self.eta):,}")
        return self

    def sampled(self, measures: list[Measure]) -> tuple[str, ...]:
        """Those that are taken as the runs go. One that needs all frames at once cannot be."""
        names = sorted(each.name for each in measures if self.every and each.takes != "stretch")
        if self.every and not names:
            raise ValueError("every says how often to measure, and no measure is taken so: add one, or drop every")
        return tuple(names)

    def saved_times(self, measures: list[Measure]) -> tuple[int, ...]:
        """Refuses now what could not be measured once the runs are done."""
        times, sampled = tuple(sorted(self.times or [self.steps])), self.sampled(measures)
        of_states = [each for each in measures if each.needs and each.name not in sampled]
        for each, condition in product(measures, self.conditions):
            each.require_room_for(condition.n)
            if "identities" in each.needs and each in of_states:
                _require_followable(each.name, condition, times)
        if self.times and not (of_states or sampled):
            raise ValueError("times says which states to measure, and none is: add a measure, or drop times")
        if self.ramp and times[-1] != self.steps:
            raise ValueError(f"a ramp goes on from each run's last state: add {self.steps} to times")
        return times if of_states or self.times or self.ramp else ()


def _require_followable(name: str, condition: Condition, times: tuple[int, ...]) -> None:
    """A particle that may have gone half the box between two states could have gone either way round."""
    longest = condition.max_unwrap_interval
    if len(times) < 2 or max(later - earlier for earlier, later in pairwise(times)) > longest:
        raise ValueError(f"{name} follows the particles: give times at most {longest} steps apart, as in 0-100by5")
