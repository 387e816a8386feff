"""A flock in motion: its buffers, and the sharing of a step among threads."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from flockcast.compiled.lanes import WIDTH
from flockcast.dynamics import step
from flockcast.dynamics.crew import Crew, Piece
from flockcast.dynamics.flock import Flock, empty_flock, empty_index
from flockcast.dynamics.law import make_law
from flockcast.dynamics.model import Condition
from flockcast.geometry.cells import Cells, make_cells
from flockcast.geometry.nearest import Search, make_search

PARTICLES_PER_THREAD = 50_000  # with fewer, handing out the work costs more than it saves
_SMALLEST_PIECE = 12_000  # particles
_CLUMPING = 1.5  # a particle sees this many times the mean density


def plan_sorting(condition: Condition) -> tuple[int, Cells]:
    """How many steps to take between sorts, and a grid with a margin for the particles' drift meanwhile.

    The choice fixes the order of summation, so changing these rates changes the bits of every run.
    """
    n, sides, radius = condition.n, condition.sides, condition.model.radius

    def grid_for(period: int) -> Cells:
        return make_cells(n, sides, radius, margin=2.01 * (period - 1) * condition.model.speed)

    def nanoseconds(period: int) -> float:
        grid = grid_for(period)
        beside = 2 * _CLUMPING * grid.reach * n / (grid.rows * grid.columns)
        return 0.05 * min(n, 3 * (WIDTH + beside)) + 3.8 / period

    period = min((1, 2, 3, 4, 6, 8), key=nanoseconds)
    return period, grid_for(period)


def plan_search(condition: Condition) -> tuple[int, Cells, Search | None]:
    """As `plan_sorting`, for either kind of neighbour. For the nearest, the cells are one row: the search's curve."""
    if not condition.model.neighbours:
        return *plan_sorting(condition), None
    search = make_search(condition.n, condition.sides, condition.model.neighbours)
    return 1, Cells(condition.n, 1, search.curve.cells, 0, np.float32(0), search.aspect), search


class Engine:
    """Advances `flock`, which is the state at `time`. That is 0, or a time at which the particles are sorted."""

    def __init__(
        self, condition: Condition, flock: Flock, noise_seed: int, uneven_start: bool, threads: int, time: int = 0
    ) -> None:
        n = condition.n
        self.flock, self.spare = flock, empty_flock(n)
        period, self.grid, self.search = plan_search(condition)
        self.law = make_law(condition, noise_seed, uneven_start, period)
        self.index = empty_index(self.grid)
        self._setting = self.grid, self.search, self.law, self.index
        self.threads = max(1, min(threads, n // PARTICLES_PER_THREAD))
        self.halvings = (n // self.threads // _SMALLEST_PIECE).bit_length() - 1
        self.scratch = [step.make_scratch(condition.model.neighbours) for _ in range(self.threads)]
        self.time = time
        self.first_total = np.zeros(4 if self.law.nematic else 2, np.int64)
        step.survey(self.grid, self.search, flock, self.index, self.first_total)

    def advance(self, steps: int) -> NDArray[np.int64]:
        """Return a row for each step, in `UNIT`s: the sums of cos θ and sin θ, and for rods of cos 2θ and sin 2θ."""
        totals = np.zeros((steps, len(self.first_total)), np.int64)
        if self.threads > 1:
            with Crew(self.threads) as crew:
                for row, now in enumerate(range(self.time, self.time + steps)):
                    if now % self.law.sort_every == 0:
                        self._shared_sort(crew)
                    totals[row] = self._shared_update(crew, now)
        elif step.advance(*self._setting, self.flock, self.spare, self.scratch[0], self.time, totals):
            self._swap()
        self.time += steps
        return totals

    def _shared_sort(self, crew: Crew) -> None:
        cells, halvings = self.grid.rows * self.grid.columns, self.halvings // 2  # a band rereads its borders
        counts = crew.share(lambda _, band: step.count_cells(self.grid, self.index, *band), cells, halvings)
        offsets = dict(zip(counts, [0, *accumulate(counts.values())], strict=False))

        def sort(_: int, band: Piece) -> None:
            step.sort_cells(*self._setting, self.flock, self.spare, *band, offsets[band])

        crew.share(sort, cells, halvings)
        self._swap()
        if self.search is not None:
            step.enclose_flock(self.search, self.flock)

    def _shared_update(self, crew: Crew, time: int) -> NDArray[np.int64]:
        def update(thread: int, chunks: Piece) -> NDArray[np.int64]:
            total, scratch = np.zeros_like(self.first_total), self.scratch[thread]
            step.update_chunks(*self._setting, self.flock, self.spare, scratch, chunks, time, total)
            return total

        totals = crew.share(update, len(self.index.spans), self.halvings)
        self._swap()
        return np.sum(list(totals.values()), axis=0)

    def _swap(self) -> None:
        self.flock, self.spare = self.spare, self.flock
