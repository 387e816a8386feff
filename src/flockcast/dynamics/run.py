"""What a simulation returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from flockcast.dynamics.model import Condition
from flockcast.dynamics.spelling import spell_condition
from flockcast.tracks.tracks import Law, Tracks, magnitude

if TYPE_CHECKING:
    import pandas as pd

WORDS = 6  # of 32 bits, that the kernel holds for a particle


def run_bytes(condition: Condition, steps: int, frames: int) -> int:
    """The size of a run, in memory or in a file."""
    return (24 if condition.model.is_nematic else 16) * (steps + 1) + (32 * frames + 4 * WORDS) * condition.n


def up_and_down(etas: Iterable[float]) -> list[float]:
    """The course of a ramp."""
    rising = sorted(etas)
    return rising + rising[::-1]


class Checkpoint(NamedTuple):
    """All from which a run goes on with the unbroken run's bits.

    Sums follow the particles' order in memory, so this is the kernel's own state, at a step where it sorts them.
    """

    time: int
    noise_seed: int
    speeds_vary: bool
    words: NDArray[np.uint32]  # (WORDS, n)


@dataclass(frozen=True, repr=False)
class Run:
    """One simulated run. Whatever takes `Tracks` takes a run too, and sees its saved states.

    Attributes:
        polarization: (steps + 1, 2), the mean unit heading at every step.
        times: (frames,), the steps at which the state was saved, ascending.
        positions: (frames, n, 2), in [0, L) × [0, Ly).
        headings: (frames, n), in radians in [−π, π].
        speeds: (frames, n).
        checkpoint: what `extend` goes on from.
        nematic_order: (steps + 1,) for rods, S = |mean of exp(2iθ)| at every step; NaN where a stored run lacks it.
    """

    condition: Condition
    seed: int
    polarization: NDArray[np.float64]
    times: NDArray[np.int64]
    positions: NDArray[np.float64]
    headings: NDArray[np.float64]
    speeds: NDArray[np.float64]
    checkpoint: Checkpoint | None = None
    nematic_order: NDArray[np.float64] | None = None

    @property
    def steps(self) -> int:
        return len(self.polarization) - 1

    @property
    def va(self) -> NDArray[np.float64]:
        """(steps + 1,), the polar order parameter |mean unit heading| at steps 0..steps."""
        return magnitude(self.polarization)

    @property
    def order_parameter(self) -> NDArray[np.float64]:
        """(steps + 1,), the model's own order parameter: `nematic_order` for rods, and else `va`."""
        return self.va if self.nematic_order is None else self.nematic_order

    @cached_property
    def tracks(self) -> Tracks:
        """The saved states."""
        condition, model = self.condition, self.condition.model
        law = Law(spell_condition(condition), model.radius, model.speed, self.va)
        return Tracks.of_states(self.times, self.positions, self.headings, self.speeds, condition.space, law)

    def extend(
        self, steps: int, save_at: Iterable[int] | None = None, *, threads: int | None = None, progress: bool = False
    ) -> "Run":
        """This run with `steps` more, and with the bits of one that was never broken off.

        `save_at` counts from the run's start; by default it is the new last step. States that were saved are kept.
        """
        # Not an import statement, or every stage that reads runs would count the simulator as its own code.
        simulation = import_module("flockcast.dynamics.simulation")
        return cast(Run, simulation.extend(self, steps, save_at, threads, progress))

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each particle and saved time."""
        return self.tracks.to_dataframe()

    def __repr__(self) -> str:
        states = f"{self.steps:,} steps, {len(self.times):,} saved states"
        return f"<Run {spell_condition(self.condition)}, seed {self.seed}: {states}, final v_a {self.va[-1]:.3f}>"
