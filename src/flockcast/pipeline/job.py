"""The frame around every job: a record beside each result, a log, and a short message when it fails."""

import gc
import os
import sys
import sysconfig
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from flockcast import __version__
from flockcast.errors import FlockcastError
from flockcast.fingerprint import edited_since_read
from flockcast.machine import use_utf8_output
from flockcast.pipeline.records import (
    SIMULATE,
    Origin,
    Record,
    content_mark,
    get_lineage,
    is_result,
    record_path,
    write_record,
)

RELAYED = "FLOCKCAST_RELAYED"  # set for jobs that are to print to their logs, from which the console takes it
# A log is a line of versions, what the job printed, and then its outcome in these words.
DONE, FAILED, TRACEBACK = "\n== done in ", "\n== failed: ", "\n== traceback\n"


@dataclass(frozen=True)
class Passed:
    """A function as a rule's parameter. Snakemake would call a bare one."""

    function: Callable[..., Any]


@dataclass
class Notes:
    """What a stage adds to its results' records."""

    probe: str | None = None


@contextmanager
def running(job: Any, stage: str) -> Iterator[Notes]:
    """Around a script's import and call of its stage. The process ends with it, unless the job `shares_process`.

    A failure's cause goes to the screen, and its traceback to the log. Most jobs are shorter than their imports,
    so the garbage collector runs seldom, and the interpreter is not torn down.
    """
    use_utf8_output()
    log, started, cause, notes = Path(job.log[0]), time.perf_counter(), None, Notes()
    relayed = RELAYED in os.environ
    _append(log, f"flockcast {__version__}, Python {sys.version.split()[0]} in {sys.prefix}\n", afresh=True)
    try:
        with _printing_to(log) if relayed else nullcontext():
            _seal_conda_env()
            _isolate_script(getattr(job, "scriptdir", None))
            origin = Origin.of(job, stage, {path: get_lineage(path) for path in job.input})
            read = {path: content_mark(path) for path in job.input if stage != SIMULATE and is_result(path)}
            for path in job.output:
                if not Path(path).exists():  # its record must not vouch for what this job leaves if it is killed
                    record_path(path).unlink(missing_ok=True)
            gc.set_threshold(100_000)
            yield notes
        edited, borrowed = _about_imports(len(sys.modules))
        if edited:
            origin = origin._replace(code="edited meanwhile")
        for path in job.output:
            write_record(path, Record(origin, content_mark(path), read, notes.probe))
        outcome = f"{DONE}{time.perf_counter() - started:.2f} s\nborrowed modules: {borrowed or 'none'}\n"
    except Exception as error:
        cause = error if isinstance(error, FlockcastError) else f"{type(error).__name__}: {error} (see {log})"
        outcome = f"{FAILED}{cause}{TRACEBACK}{traceback.format_exc()}"
    logged = _append(log, outcome)
    if cause is not None and not (relayed and logged):
        print(f"\nflockcast: {cause}\n", file=sys.stderr)
    _flush()
    if not getattr(job, "shares_process", False):
        os._exit(cause is not None)
    if cause is not None:
        sys.exit(1)


def _append(log: Path, text: str, afresh: bool = False) -> bool:
    """Whether it could be written. On a full disk, the job's own failure must be the last word."""
    with suppress(OSError):
        with log.open("w" if afresh else "a", encoding="utf-8", errors="replace") as file:
            file.write(text)
        return True
    return False


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()


@contextmanager
def _printing_to(log: Path) -> Iterator[None]:
    """By file descriptor, which also catches what compiled code prints."""
    before = {stream: os.dup(stream) for stream in (1, 2)}
    with suppress(OSError), log.open("ab") as file:
        for stream in before:
            os.dup2(file.fileno(), stream)
    try:
        yield
    finally:
        _flush()
        for stream, copy in before.items():
            os.dup2(copy, stream)
            os.close(copy)


@cache
def _about_imports(modules: int) -> tuple[bool, str]:
    """Whether code was edited, and what was borrowed. Neither matters again until more `modules` are imported."""
    return edited_since_read(), _borrowed()


def _foreign(path: str) -> bool:
    return "site-packages" in path and not path.startswith(_own_site_packages())


@cache
def _own_site_packages() -> tuple[str, str]:
    return sysconfig.get_path("purelib"), sysconfig.get_path("platlib")


def _seal_conda_env() -> None:
    """Snakemake appends its own site-packages to a job's path, where they would fill gaps in a conda env."""
    if Path(sys.prefix, "conda-meta").is_dir() and not Path(_own_site_packages()[0], "snakemake").is_dir():
        sys.path[:] = [entry for entry in sys.path if not _foreign(entry)]


def _isolate_script(script_directory: str | None) -> None:
    """Keep the job's script out of a user's imports, and out of the multiprocessing workers that would run it again."""
    vars(sys.modules["__main__"]).pop("__file__", None)
    sys.path[:] = [entry for entry in sys.path if entry != script_directory]


def _borrowed() -> str:
    """The packages that were imported from another environment than this Python's."""
    modules = {name: module for name, module in sys.modules.items() if "." not in name}
    foreign = {name for name, module in modules.items() if _foreign(str(getattr(module, "__file__", "")))}
    return ", ".join(sorted(name for name in foreign if not name.startswith(("flockcast", "snakemake"))))
