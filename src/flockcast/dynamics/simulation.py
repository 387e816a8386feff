"""Simulating one run or many, in memory."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flockcast.compiled.threefry import MAX_SEED
from flockcast.dynamics.course import Particles, follow
from flockcast.dynamics.engine import Engine
from flockcast.dynamics.model import MAX_STEPS, PAPERS_MODEL, Condition, Model
from flockcast.dynamics.run import Checkpoint, Run, run_bytes, up_and_down
from flockcast.dynamics.starts import Start, State, begin, last_state, noise_seed_of, resume
from flockcast.errors import FlockcastError, finite_array, instance, listed_numbers, whole_number
from flockcast.geometry.box import Box, Floats
from flockcast.machine import map_threads, progress_bar, require_memory, thread_count
from flockcast.tracks.tracks import HasTracks


def simulate(
    n: int | None = None,
    box: float | tuple[float, float] = 10.0,
    eta: float = 2.0,
    beta: float = 0.0,
    seed: int = 0,
    steps: int = 1000,
    save_at: Iterable[int] | None = None,
    *,
    model: Model = PAPERS_MODEL,
    start: str | HasTracks = "random",
    positions: ArrayLike | None = None,
    headings: ArrayLike | None = None,
    speeds: ArrayLike | None = None,
    noise_seed: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Run:
    """Simulate the Vicsek model with adaptive speed in a periodic box.

    The same arguments give the same bits on every machine, whatever `threads` and `save_at`.

    Args:
        n: the number of particles; taken from a start of your own.
        box: the side L of a square box, or the sides (L, Ly) of a rectangle.
        eta: the noise; a heading turns by an angle uniform in [−η/2, η/2].
        beta: how strongly local disorder slows a particle; 0 is the standard model.
        seed: chooses the random start and the noise. With a start of your own the noise depends on that start
            too, so that a chain of restarts never meets the same noise twice.
        steps: the length of the run.
        save_at: the steps at which to keep the particles' state; by default the first and the last.
        model: the variant of the model, with its top speed and its radius.
        start: "random"; "ordered", with the same positions and all headings along x; or a `Run` or `Tracks`, such
            as `read_tracks(path)`, whose last frame is taken.
        positions, headings, speeds: a start as arrays, (n, 2), (n,) in radians and (n,).
            Speeds default to the top speed.
        noise_seed: chooses the noise alone, and the same noise for any start.
        threads: by default all cores; a run uses one for every 50,000 particles.
        progress: show a bar once the run has taken a few seconds.

    >>> run = simulate(n=400, box=10.0, eta=2.0, seed=0, steps=1000, save_at=[0, 1000])
    >>> run.va.shape, run.positions.shape
    ((1001,), (2, 400, 2))
    """
    if positions is None and headings is None and speeds is None:
        chosen = _chosen_start(start, box)
    elif positions is None or headings is None or start != "random":
        raise FlockcastError("a start as arrays needs both positions and headings, and no `start`")
    else:
        places = finite_array("positions", positions, ("n" if n is None else n, 2))
        chosen = State.of_angles(places, headings, speeds, instance("model", model, Model).speed)
    if n is None and isinstance(chosen, State):
        n = len(chosen.positions)
    if n is None:
        raise FlockcastError("give n, or the positions and headings to start from")
    condition, seed = Condition(n, box, eta, beta, model), whole_number("seed", seed, 0, MAX_SEED)
    steps, times = _checked_times(steps, save_at)
    _require_memory(condition, steps, times, runs=1)
    noise_seed = noise_seed_of(condition, chosen, seed) if noise_seed is None else noise_seed
    engine = begin(condition, chosen, seed, whole_number("noise_seed", noise_seed, 0, MAX_SEED), thread_count(threads))
    with progress_bar("simulate", steps, "step", progress) as bar:
        return record(engine, condition, seed, steps, times, bar.update)


def simulate_many(
    condition: Condition,
    seeds: Iterable[int],
    steps: int,
    save_at: Iterable[int] = (),
    *,
    start: str | HasTracks = "random",
    noise_seeds: Iterable[int] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> list[Run]:
    """One run for each seed, spread over threads. Each is the run that `simulate` gives for that seed.

    The arguments are those of `simulate`, but no states are saved unless `save_at` lists them, and `noise_seeds` has
    one number for each seed.
    """
    steps, times = _checked_times(steps, save_at)
    chosen = _chosen_start(start, instance("condition", condition, Condition).box)
    listed = listed_numbers("seeds", seeds, 0, MAX_SEED)
    noises = None if noise_seeds is None else listed_numbers("noise_seeds", noise_seeds, 0, MAX_SEED)
    if noises is not None and len(noises) != len(listed):
        raise FlockcastError(f"{len(listed)} seeds need as many noise_seeds, not {len(noises)}")
    _require_memory(condition, steps, times, len(listed))
    threads = thread_count(threads)
    side_by_side = max(1, min(threads, len(listed)))

    def one_run(place: int) -> Run:
        seed = listed[place]
        noise_seed = noise_seed_of(condition, chosen, seed) if noises is None else noises[place]
        engine = begin(condition, chosen, seed, noise_seed, threads // side_by_side)
        return record(engine, condition, seed, steps, times, bar.update)

    with progress_bar("simulate", steps * len(listed), "step", progress) as bar:
        return map_threads(one_run, range(len(listed)), side_by_side)


def simulate_ramp(
    n: int | None,
    box: float | tuple[float, float],
    etas: Iterable[float],
    *,
    steps: int,
    start: str | HasTracks = "random",
    **options: Any,
) -> list[Run]:
    """Carry one flock through `etas`, from the lowest to the highest and back, for `steps` at each.

    Each run starts from the last state of the one before. `options` are those of `simulate`.

    >>> [run.condition.eta for run in simulate_ramp(100, 5.0, [1, 2], steps=10, start="ordered")]
    [1.0, 2.0, 2.0, 1.0]
    """
    steps, times = _checked_times(steps, options.pop("save_at", ()))
    noises = finite_array("etas", list(etas), ("values",)).tolist()
    for eta in noises:
        Condition(n or 1, box, eta, model=options.get("model", PAPERS_MODEL))  # refuse before the first run
    runs: list[Run] = []
    for eta in up_and_down(noises):
        runs.append(simulate(n, box, eta, steps=steps, save_at=[*times, steps], start=start, **options))
        start = runs[-1]
    return runs


def extend(run: Run, more: int, save_at: Iterable[int] | None, threads: int | None, progress: bool) -> Run:
    """See `Run.extend`."""
    condition, done, saved = run.condition, run.steps, len(run.times)
    steps = done + whole_number("steps", more, 0, MAX_STEPS - done)
    new = set(listed_numbers("save_at", [steps] if save_at is None else save_at, done, steps))
    times = sorted(new.union(run.times.tolist()))
    _require_memory(condition, steps, times, runs=2)
    if run.checkpoint:
        engine = resume(condition, run.checkpoint, thread_count(threads))
    else:
        engine = begin(condition, "random", run.seed, run.seed, thread_count(threads))
    recorder = _InMemory(condition, steps, times, known=done + 1)
    recorder.polarization[: done + 1] = run.polarization
    if recorder.nematic_order is not None:
        recorder.nematic_order[: done + 1] = run.order_parameter
    for new_states, states in zip(recorder.states, (run.positions, run.headings, run.speeds), strict=True):
        new_states[:saved] = states
    with progress_bar("simulate", steps - engine.time, "step", progress) as bar:
        checkpoint = follow(engine, condition, steps, times[saved:], recorder, bar.update)
    return recorder.run(condition, run.seed, checkpoint)


def record(
    engine: Engine,
    condition: Condition,
    seed: int,
    steps: int,
    times: list[int],
    report: Callable[[int], object] = lambda steps: None,
) -> Run:
    recorder = _InMemory(condition, steps, times)
    checkpoint = follow(engine, condition, steps, times, recorder, report)
    return recorder.run(condition, seed, checkpoint)


class _InMemory:
    """A `Recorder`. The first `known` steps have been filled in, and must come out the same again."""

    def __init__(self, condition: Condition, steps: int, times: list[int], known: int = 0) -> None:
        n, self.nematic_order = condition.n, np.empty(steps + 1) if condition.model.is_nematic else None
        self.polarization, self.times, self._known = np.empty((steps + 1, 2)), np.array(times, np.int64), known
        self.states = np.empty((len(times), n, 2)), np.empty((len(times), n)), np.empty((len(times), n))

    def headings(self, first: int, polarization: Floats, nematic_order: Floats | None) -> None:
        rows, known = self.polarization[first : first + len(polarization)], self._known - first
        if known > 0 and not np.array_equal(rows[:known], polarization[:known]):
            raise FlockcastError(
                "this run cannot be extended: it holds no checkpoint from which the simulator gives its last steps. "
                "Ask the workflow for more steps, or simulate it again"
            )
        rows[:] = polarization
        if self.nematic_order is not None:
            self.nematic_order[first : first + len(rows)] = nematic_order

    def state(self, time: int, read: Callable[[Particles], None]) -> None:
        frame = self.times.searchsorted(time)
        read((self.states[0][frame], self.states[1][frame], self.states[2][frame]))

    def pause(self, checkpoint: Callable[[], Checkpoint]) -> None:
        pass

    def run(self, condition: Condition, seed: int, checkpoint: Checkpoint) -> Run:
        return Run(condition, seed, self.polarization, self.times, *self.states, checkpoint, self.nematic_order)


def _chosen_start(start: str | HasTracks, box: Any) -> Start:
    if hasattr(start, "tracks"):
        return last_state(start, Box.periodic_of(box))  # type: ignore[arg-type]
    if not isinstance(start, str) or start not in ("random", "ordered"):
        raise FlockcastError(f"start is 'random', 'ordered', a Run, or read_tracks(path); not {start!r:.80}")
    return "random" if start == "random" else "ordered"


def _checked_times(steps: int, save_at: Iterable[int] | None) -> tuple[int, list[int]]:
    steps = whole_number("steps", steps, 0, MAX_STEPS)
    return steps, sorted(set(listed_numbers("save_at", (0, steps) if save_at is None else save_at, 0, steps)))


def _require_memory(condition: Condition, steps: int, times: list[int], runs: int) -> None:
    needed = 64 * condition.n + runs * run_bytes(condition, steps, len(times))
    require_memory("this simulation", needed, "use fewer particles, runs or saved times")
