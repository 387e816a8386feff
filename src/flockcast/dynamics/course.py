"""The one loop that takes a run to its end, and hands what happens to a recorder."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flockcast.dynamics.engine import Engine
from flockcast.dynamics.flock import UNIT, read_out
from flockcast.dynamics.model import Condition
from flockcast.dynamics.run import Checkpoint
from flockcast.geometry.box import Floats
from flockcast.machine import heed_stop
from flockcast.tracks.tracks import magnitude

_NANOSECONDS_BETWEEN_PAUSES = 2.5e8  # a pause lets Ctrl-C and the progress bar through
_MOST_STEPS_BETWEEN_PAUSES = 2**16
Particles = tuple[Floats, Floats, Floats]  # positions, headings and speeds


class Recorder(Protocol):
    def headings(self, first: int, polarization: Floats, nematic_order: Floats | None) -> None:
        """The mean unit heading at steps first, first + 1, ..., and for rods the nematic order."""

    def state(self, time: int, read: Callable[[Particles], None]) -> None:
        """`read` fills arrays with the state."""

    def pause(self, checkpoint: Callable[[], Checkpoint]) -> None:
        """All so far has been handed over, and the run could go on from here."""


def follow(
    engine: Engine,
    condition: Condition,
    steps: int,
    stops: Iterable[int],
    recorder: Recorder,
    report: Callable[[int], object],
) -> Checkpoint:
    """Run to `steps`, which uses the engine up. `stops` are the ascending times whose states are wanted."""
    n, period = condition.n, engine.law.sort_every
    stretch = min(_NANOSECONDS_BETWEEN_PAUSES / (n * condition.step_nanoseconds), _MOST_STEPS_BETWEEN_PAUSES)
    between_pauses, last_sort = period * (int(stretch) // period + 1), steps - steps % period
    pending = (time for time in stops if time >= engine.time)
    stop = next(pending, None)

    def checkpoint() -> Checkpoint:
        words = np.stack([column[:n].view(np.uint32) for column in engine.flock])
        return Checkpoint(engine.time, engine.law.seed, engine.law.speeds_vary, words)

    def read(particles: Particles) -> None:
        read_out(engine.flock, condition.sides, condition.model.speed, *particles)

    def record_totals(first: int, totals: NDArray[np.int64]) -> None:
        means = totals / (UNIT * n)
        recorder.headings(first, means[:, :2], magnitude(means[:, 2:]) if condition.model.is_nematic else None)

    record_totals(engine.time, engine.first_total[None])
    while True:
        now = engine.time
        if now == steps:
            del engine.spare, engine.index  # the checkpoint and the last state take their room
        if now == last_sort:
            last = checkpoint()
        if now == stop:
            recorder.state(now, read)
            stop = next(pending, None)
        if now == steps:
            return last
        if now % period == 0:
            recorder.pause(checkpoint)
        heed_stop()
        next_pause = (now // between_pauses + 1) * between_pauses
        until = min(next_pause, last_sort if now < last_sort else steps, steps if stop is None else stop)
        record_totals(now + 1, engine.advance(until - now))
        report(until - now)
