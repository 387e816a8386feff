"""From files, tables and arrays to `Tracks`."""

import os
import re
import shlex
import textwrap
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from flockcast.errors import FlockcastError, about
from flockcast.readers.account import WARNING
from flockcast.readers.columns import listed
from flockcast.readers.formats.detection import table_in_memory, tables_in_file
from flockcast.readers.interpretation import interpret
from flockcast.readers.joining import Found, join_parts
from flockcast.readers.options import OPTIONS, Reading
from flockcast.readers.paths import find_files, recording_names
from flockcast.readers.roles import candidates_in
from flockcast.readers.selection import leave_out_disowned, select_rows, settle_kinds, split_recordings
from flockcast.tracks.tracks import Tracks


def _with_options_described[Function: Callable[..., Any]](function: Function) -> Function:
    """Put the options where the docstring has {options}."""

    def described(indent: re.Match[str]) -> str:
        lines = [
            f"{name}: {option.described}" + (f" It is one of {', '.join(option.choices)}." if option.choices else "")
            for name, option in OPTIONS.items()
        ]
        return "\n".join(
            textwrap.fill(line, 116, initial_indent=indent[1], subsequent_indent=indent[1] + 4 * " ") for line in lines
        )

    function.__doc__ = re.sub(r"( *)\{options\}", described, function.__doc__ or "")
    return function


@_with_options_described
def read_tracks(path: Any, **options: Any) -> Tracks:
    """Read one recording. Its `account` says what was understood; docs/formats.md lists the formats.

    Args:
        path: a file, a folder, a pattern or a list of those; a DataFrame, an array or a `movement` dataset.
        {options}

    >>> import numpy as np
    >>> read_tracks(np.arange(5.0)[:, None, None] * [[1, 0], [0, 1]] + [[0, 9], [9, 0]])
    <Tracks: 5 frames from 0 to 4, 2 individuals, 2D, open space>
    """
    recordings = dict(islice(each_recording(path, Reading.of(options)), 2))
    if len(recordings) > 1:
        raise FlockcastError(
            f"there are several recordings, the first being {' and '.join(recordings)}: choose one, as with "
            f"--recording {shlex.quote(next(iter(recordings)))}. In Python, read_recordings reads them all"
        )
    return _with_warnings(recordings).popitem()[1]


def read_recordings(path: Any, **options: Any) -> dict[str, Tracks]:
    """As `read_tracks`, for any number of recordings: files, trials, sheets, arrays or a run.h5's seeds, by name."""
    return _with_warnings(dict(each_recording(path, Reading.of(options))))


def each_recording(source: Any, reading: Reading) -> Iterator[tuple[str, Tracks]]:
    """One at a time, with its name. Its doubts are in its account alone."""
    read: set[str] = set()
    passed_over = []
    for file, name, long, is_alone in _tables(source, reading):
        with about(file):
            given = long.given(reading.columns)
            candidates = candidates_in(long, given)
            selected = select_rows(long, candidates, reading)
            leave_out_disowned(long, selected)
            for trial, part in split_recordings(long, candidates, "recording" in given | long.roles):
                full_name = (trial or name) if is_alone else "/".join(filter(None, [name, trial]))
                if reading.recording is not None and str(reading.recording) != full_name:
                    passed_over.append(full_name)
                    continue
                if full_name in read:
                    raise FlockcastError(f"two recordings are named {full_name}: read them apart")
                read.add(full_name)
                with about(trial and f"recording {trial}"):
                    settle_kinds(part, candidates, selected)
                    yield full_name, interpret(part, candidates, given, reading)
    if passed_over and not read:
        raise FlockcastError(f"no recording is named {reading.recording}; there are {listed(passed_over, 20)}")


def _with_warnings(recordings: dict[str, Tracks]) -> dict[str, Tracks]:
    for name, tracks in recordings.items():
        for line in tracks.account:
            if line.startswith(WARNING):
                warnings.warn(f"{name}: {line.removeprefix(WARNING)}", stacklevel=3)
    return recordings


def _tables(source: Any, reading: Reading) -> Iterator[tuple[Any, ...]]:
    """Each table with its file, its name, and whether it is the only one."""
    patterns = [source] if isinstance(source, str | os.PathLike) else source
    if not (
        isinstance(patterns, list | tuple) and patterns and all(isinstance(p, str | os.PathLike) for p in patterns)
    ):
        yield None, "tracks", table_in_memory(source, reading), True
        return
    files = find_files(patterns)

    def found() -> Iterator[Found]:
        for file, name in zip(files, recording_names(files), strict=True):
            with about(file):
                for inner, long in tables_in_file(file, reading):
                    yield file, (inner or name) if len(files) == 1 else "/".join(filter(None, [name, inner])), long

    if len(files) > 1:
        yield from ((*each, False) for each in join_parts(found(), reading))
    else:
        (whole,) = recording_names(files)
        yield from ((file, name, long, name == whole) for file, name, long in found())
