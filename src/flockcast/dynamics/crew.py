"""Threads that share one range of work after another, many times a second."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise

from flockcast.machine import next_or_none

Piece = tuple[int, int]


class Crew(ExitStack):
    """The calling thread and its helpers. Each starts on the same share every time, which its cache still holds."""

    def __init__(self, threads: int) -> None:
        super().__init__()
        self._helpers = [self.enter_context(ThreadPoolExecutor(1)) for _ in range(threads - 1)]

    def share[Result](self, work: Callable[[int, Piece], Result], count: int, halvings: int) -> dict[Piece, Result]:
        """`work(thread, piece)` for pieces that make up 0..count - 1, in the pieces' order.

        A share is cut into a half, a quarter and so on. A thread that is done takes the others' smallest pieces,
        so that a slow core or a dense region holds up no one for long.
        """
        threads, results = len(self._helpers) + 1, {}
        ends = [count * thread // threads for thread in range(threads + 1)]
        shares = [_halved(low, high, halvings) for low, high in pairwise(ends)]

        def drain(thread: int) -> None:
            for take in (shares[thread].popleft, *(other.pop for other in shares)):
                while piece := next_or_none(take):
                    results[piece] = work(thread, piece)

        started = [helper.submit(drain, thread) for thread, helper in enumerate(self._helpers, 1)]
        drain(0)
        for helper in started:
            helper.result()
        return dict(sorted(results.items()))


def _halved(low: int, high: int, halvings: int) -> deque[Piece]:
    cuts = {high, *(high - ((high - low) >> times) for times in range(halvings + 1))}
    return deque(pairwise(sorted(cuts)))
