"""The cores and memory at hand, and work spread over those cores."""

import io
import math
import os
import resource
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from threading import Event

import psutil
from tqdm import tqdm

from flockcast.errors import FlockcastError, whole_number

_stops: ContextVar[tuple[Event, ...]] = ContextVar("stops", default=())  # of each map_threads above this thread


def thread_count(threads: int | None) -> int:
    """`threads` if given, else the cap that Snakemake or the user put on OpenMP, else every core we may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, 4096)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(cap))) if cap.isdigit() else cores


def map_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`work` on every item, in order. Kernels release the GIL, so plain threads run them side by side.

    After Ctrl-C or an error, each thread stops at its next item or `heed_stop`.
    """

    def heeding(item: Item) -> Result:
        heed_stop()
        return work(item)

    if threads <= 1:
        return [heeding(item) for item in items]
    stop, pending, results = Event(), deque(enumerate(items)), {}
    stops = (*_stops.get(), stop)

    def drain() -> None:
        _stops.set(stops)
        while numbered := next_or_none(pending.popleft):
            results[numbered[0]] = heeding(numbered[1])

    with ThreadPoolExecutor(threads) as pool:
        try:
            for finished in as_completed([pool.submit(drain) for _ in range(threads)]):
                finished.result()
        finally:
            stop.set()
    return [results[place] for place in range(len(results))]


def heed_stop() -> None:
    """End work that `map_threads` no longer waits for. Python raises KeyboardInterrupt in the main thread alone."""
    if any(stop.is_set() for stop in _stops.get()):
        raise CancelledError


def next_or_none[Item](take: Callable[[], Item]) -> Item | None:
    with suppress(IndexError):  # another thread may empty a queue at any moment
        return take()
    return None


def require_memory(what: str, needed: float, remedy: str) -> None:
    """Refuse work that needs more bytes than this process may use."""
    for limit, description in _list_memory_limits():
        if needed > limit:
            raise FlockcastError(
                f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {description} {limit / 1e9:,.1f} GB: "
                f"{remedy}"
            )


def get_memory_limit() -> float:
    """Return the bytes that this process and its children may use together."""
    return min(_get_physical_memory(), _read_cgroup_limit())


def _list_memory_limits() -> Iterator[tuple[float, str]]:
    yield _get_physical_memory(), "this machine has"
    yield _read_cgroup_limit(), "the cgroup of this job or container allows"
    for kind, usage, flag in ((resource.RLIMIT_AS, "vms", "-v"), (resource.RLIMIT_DATA, "data", "-d")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield limit - getattr(psutil.Process().memory_info(), usage, 0), f"ulimit {flag} leaves"


@cache
def _get_physical_memory() -> int:
    return psutil.virtual_memory().total


@cache
def _read_cgroup_limit(membership: Path = Path("/proc/self/cgroup"), mount: Path = Path("/sys/fs/cgroup")) -> float:
    """Return the lowest memory limit of this process's cgroup and its ancestors, in cgroup v2 or v1."""
    limits = [math.inf]
    for line in membership.read_bytes().splitlines() if membership.exists() else ():
        _, controllers, group = os.fsdecode(line).split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            root, name = (mount / "memory", "memory.limit_in_bytes") if controllers else (mount, "memory.max")
            for directory in (Path(group), *Path(group).parents):
                with suppress(OSError, ValueError):  # outside a container's view, or "max"
                    limits.append(int((root / directory.relative_to("/") / name).read_bytes()))
    return min(limits)


def use_utf8_output(*other_streams: object) -> None:
    """Print UTF-8 in any locale, as Python does by default from 3.15."""
    for stream in (sys.stdout, sys.stderr, *other_streams):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def progress_bar(work: str, total: int, unit: str, shown: bool = True) -> tqdm:
    """A bar that appears once the work has taken a few seconds."""
    return tqdm(total=total, desc=work, unit=unit, disable=not shown, delay=3, mininterval=2)
