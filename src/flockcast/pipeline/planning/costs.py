"""What a job will need, from its key. `make benchmark` checks these against real jobs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from flockcast.dynamics.model import Condition
from flockcast.dynamics.run import run_bytes
from flockcast.forecast.networks.declaration import Architecture
from flockcast.measures.clustering.limits import sweep_seconds
from flockcast.measures.declaration import Measure
from flockcast.measures.statistics.stretch import SLAB
from flockcast.pipeline.config.tasks import Training
from flockcast.pipeline.keys import Block
from flockcast.pipeline.task_settings import Question
from flockcast.plots.colourings import Colouring

_SLOWER_MACHINE = 6  # than the one on which the rates below were measured
_MEASURING = 600  # bytes a particle, while a state is measured
_CLUMPING = 3  # an ordered flock has about this many times the neighbours of a gas
_PYG_OVERHEAD = 6  # of a user's layers over ours, which never hold a message for each edge


@dataclass(frozen=True)
class Cost:
    memory: float  # bytes, beyond the interpreter and its imports
    seconds: float  # on one core
    disk: float = 1e5
    imports_mb: int = 500
    most_threads: int = 1

    def mem_mb(self, attempt: int = 1) -> int:
        return math.ceil((self.imports_mb + 1.3 * self.memory / 1e6) * 2 ** (attempt - 1))

    def runtime(self, attempt: int = 1) -> int:
        """In minutes, with time to compile the kernels."""
        return math.ceil((5 + _SLOWER_MACHINE * self.seconds / 60) * 2 ** (attempt - 1))

    @property
    def disk_mb(self) -> int:
        return math.ceil(self.disk / 1e6)

    @property
    def threads(self) -> int:
        """One for every ten seconds of work: short jobs run better side by side."""
        return max(1, min(self.most_threads, 8, int(self.seconds / 10)))


def _bytes(block: Block) -> int:
    return len(block.seeds) * run_bytes(block.condition, block.steps, len(block.times))


def _particles(block: Block) -> int:
    return len(block.seeds) * len(block.times) * block.condition.n


def simulate(block: Block, sampled: Iterable[Measure] = ()) -> Cost:
    n, runs = block.condition.n, len(block.seeds)
    seconds = runs * n * block.steps * block.condition.step_nanoseconds * 1e-9
    memory, disk, samples = 160 * n * min(runs, 8), _bytes(block), runs * len(block.sample_times)
    for measure in sampled:
        seconds += samples * (3e-4 + measure.cost(n))
        memory, disk = max(memory, _MEASURING * n * min(runs, 8)), disk + samples * (2000 if measure.against else 30)
    return Cost(memory + 5e7, seconds, disk, most_threads=max(runs, n // 50_000))


def compute_va(block: Block) -> Cost:
    values = len(block.seeds) * (block.steps + 1)
    return Cost(600 * min(values, SLAB), 6e-7 * values + 1e-3 * len(block.seeds), 10 * values)


def compute_k(block: Block) -> Cost:
    n = block.condition.n
    seconds = len(block.seeds) * len(block.times) * sweep_seconds(n)
    return Cost(3 * _bytes(block) + 8 * (20 * n**1.5 + 150 * n), seconds, _particles(block), most_threads=8)


def compute_measure(block: Block, measure: Measure) -> Cost:
    n, runs = block.condition.n, len(block.seeds)
    if measure.name in block.sampled:
        samples = runs * len(block.sample_times)
        return Cost(2000 * n + 300 * samples, measure.cost(n) + 1e-5 * samples, 1e4 * runs + 20 * samples, 600)
    held = len(block.times) * n if measure.takes == "stretch" else min(len(block.times) * n, max(n, 2**20))
    memory = 256 * held * min(runs, 8) + 2000 * n
    return Cost(memory, runs * len(block.times) * measure.cost(n), 1e4 * runs, 600, most_threads=8)


def visit_neighbours(block: Block) -> Cost:
    """Any job that goes once over the neighbours in each saved state."""
    n, degree = block.condition.n, block.condition.within_radius
    memory = 6 * _bytes(block) + n * degree * (12 * len(block.seeds) + 30 * _CLUMPING)
    return Cost(memory, 2e-6 * _particles(block), len(block.seeds) * n * (20 + 2 * degree), imports_mb=600)


def list_particles(block: Block, colouring: Colouring) -> Cost:
    work = compute_k(block) if colouring.clustering and not colouring.by_contact else visit_neighbours(block)
    return Cost(work.memory + 300 * _particles(block), work.seconds, 32 * _particles(block), imports_mb=600)


def draw_movie(frames: float, arrows: float) -> Cost:
    return Cost(2e6 * frames + 400 * arrows, 0.1 * frames + 2e-5 * arrows, 3e7)


class DataSize(NamedTuple):
    particles: float  # in all starts together
    largest: int  # head count
    degree: float
    forecast: float  # the particles in the starts that are forecast in full


def network(
    architecture: Architecture, own: bool, training: Training, question: Question, size: DataSize, trains: bool
) -> Cost:
    """Of training on data of this size, or of forecasting it."""
    assert training.updates and training.width
    (particles, largest, degree, forecast), updates = size, training.updates * trains
    batch = max(training.batch_particles, largest, 8000 * (not trains))
    if architecture.horizon:
        step, steps = 3e-7 + 1e-8 * degree, min(question.steps, architecture.horizon)
        rounds = max(architecture.rounds, min(t for t in question.times if t))
        working = batch * rounds * (2000 + 16 * degree)
        seconds = step * (4 * rounds * updates * batch + steps * forecast * (1 + training.members / 10))
    else:
        layer = (degree + 4) * training.width * (1 + training.width / 64) * (_PYG_OVERHEAD if own else 1)
        work = architecture.rounds * layer
        working, seconds = 9 * batch * work, 3e-9 * work * (4 * updates * batch + forecast)
    measuring = sum(target.measure.cost(largest) for target in question.quantities.targets.values()) / largest
    seconds += measuring * forecast * len(question.times) * (training.members if architecture.ensemble else 1)
    data = particles * (100 + 20 * degree) + forecast * 64 * len(question.times)
    return Cost(data + working + 3e8, seconds, imports_mb=900)


def export(parts: list[tuple[Condition, int]]) -> Cost:
    """Of so many runs of each condition. A block is read whole, and a few million edges are written at a time."""
    edges = [runs * condition.n * (condition.neighbours + 2) for condition, runs in parts]
    largest = max(condition.n * condition.neighbours for condition, _ in parts)
    return Cost(3e8 + 12 * max(edges) + 100 * largest, 5e-7 * sum(edges), 12 * sum(edges), imports_mb=600)


def tables(rows: float) -> Cost:
    return Cost(1e8 + 2000 * rows, 2e-4 * rows, 300 * rows, imports_mb=600)
