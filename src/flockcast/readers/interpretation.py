"""From the long table of one recording to `Tracks`, with the checks of what it means."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flockcast.errors import MAX_MAGNITUDE, FlockcastError
from flockcast.geometry.box import Box, Floats
from flockcast.readers import plausibility
from flockcast.readers.account import account_of, units_of
from flockcast.readers.clock import on_common_clock, own_interval, round_interval
from flockcast.readers.columns import COUNTED_TIMES, Candidates, columns_option, length_unit_in, plain
from flockcast.readers.formats.catalogue import Format
from flockcast.readers.geography import project
from flockcast.readers.headings import with_headings, with_stated_headings
from flockcast.readers.hints import cause_of_repeats, other_identity
from flockcast.readers.identities import best_identity, identified
from flockcast.readers.motion import Motion, bare_tracks, sample_of
from flockcast.readers.numbers import numbers, times_of
from flockcast.readers.options import Reading
from flockcast.readers.recording import Recording
from flockcast.readers.roles import choose_roles, missing_column
from flockcast.readers.table import RARE_REPEATS, LongTable
from flockcast.tracks.steps import first_repeat
from flockcast.tracks.tracks import Tracks


def interpret(long: LongTable, candidates: Candidates, given: Mapping[str, str], reading: Reading) -> Tracks:
    """Columns leave the table as they are used, so that a large file is never in memory twice."""
    roles, source = choose_roles(long, candidates, given, reading)
    recording = Recording(long, reading, given, roles, source, geographic=not candidates["x"])
    _keep_filled_rows(long, roles)
    _require_frames_and_identities(recording, candidates)
    if "frame" in given and candidates["id"]:
        recording.suspect(plausibility.position_as_clock(long.rows[roles["frame"]], long.rows[candidates["id"][0]]))
    times = _sorted_times(recording)
    unknown = np.broadcast_to(np.int32(-1), len(times))
    box = _box(recording)
    tracks = bare_tracks(times, unknown, np.broadcast_to(np.nan, (len(times), box.dimensions)), box)
    del times
    tracks = _with_individuals(recording, tracks, candidates["id"])
    tracks = with_stated_headings(recording, tracks)
    if not long.simulated:
        _unplace_the_lost(recording, tracks)
        recording.suspect(None if "frame" in given else plausibility.counted_apart(tracks, long.rows, roles))
    tracks = _on_one_clock(recording, tracks)
    motion = Motion.of(tracks)
    _check_positions(recording, tracks, motion)
    tracks = with_headings(recording, tracks, motion)
    if tracks.times.dtype.kind == "f" and (tracks.times % 1 == 0).all() and np.abs(tracks.times).max() < 2**62:
        tracks = replace(tracks, times=tracks.times.astype(np.int64))
    untouched = not long.left_out and reading.scale == 1 and recording.source == "angle"
    tracks = replace(
        tracks, units=units_of(recording), law=long.law if untouched else None, condition_key=long.condition_key
    )
    return replace(tracks, account=account_of(recording, tracks))


def _keep_filled_rows(long: LongTable, roles: Mapping[str, str]) -> None:
    filled, empty = np.zeros(len(long.rows), bool), []
    for role, name in roles.items():
        if role not in ("frame", "date"):
            values = numbers(long.rows[name], long.counted)
            if role in "xy" and len(values) and np.isnan(values[0]) and np.isnan(values).all():
                empty.append(name)
            _require_bounded(values, name, long)
            if not filled.all():
                filled |= np.isfinite(values)
            long.rows[name] = pd.Series(values, long.rows.index, copy=False)
    if not filled.any():
        raise FlockcastError("no row is left" if long.left_out else "it has no rows of numbers")
    if len(empty) == 1:
        raise FlockcastError(f"the column {empty[0]} is empty")
    if not filled.all():
        # An empty row is not worth a word.
        long.left_out += Counter({"without a position": len(long.rows[~filled].dropna(how="all"))})
        long.rows = long.rows[filled]


def _require_bounded(values: Floats, name: str, long: LongTable) -> None:
    """Infinity marks a missing value, but a huge finite one would overflow in a squared distance."""
    if not len(values) or not max(np.fmax.reduce(values), -np.fmin.reduce(values)) > MAX_MAGNITUDE:
        return
    if len(rows := np.flatnonzero(np.isfinite(values) & (np.abs(values) > MAX_MAGNITUDE))):
        raise FlockcastError(
            f"{long.counted} {long.rows.index[rows[0]]}: {name} is {values[rows[0]]:g}, and the limit is "
            f"±{MAX_MAGNITUDE:g}. If that value marks a missing position, leave the cell empty"
        )


def _require_frames_and_identities(recording: Recording, candidates: Candidates) -> None:
    long, roles = recording.long, recording.roles
    if candidates["id"]:
        return
    if "frame" not in roles and (len(roles) < len(long.names) or recording.source == "positions"):
        raise missing_column(long, candidates, "frame")
    if recording.source == "positions" and long.rows[roles["frame"]].duplicated().any():
        raise missing_column(long, candidates, "id", ", which a heading from positions needs")


def _sorted_times(recording: Recording) -> NDArray[Any]:
    """Each row's time, once the table's rows are in that order."""
    long, name = recording.long, recording.roles.get("frame")
    if name is None:
        return np.zeros(len(long.rows), np.int8)
    dates = long.rows[recording.roles["date"]] if "date" in recording.roles else None
    times, recording.start = times_of(long.rows.pop(name), dates, long.counted)
    recording.numbered = recording.start is None and plain(name) in COUNTED_TIMES
    if times.dtype.kind == "f":
        if np.isnan(times).any():
            raise FlockcastError(f"{long.counted} {long.rows.index[np.isnan(times).argmax()]} has no {name}")
        if recording.numbered and long.counted == "line":
            recording.suspect(plausibility.fractional_frames(np.unique(times), name))
        recording.numbered &= bool((times % 1 == 0).all())
    if not (times[1:] < times[:-1]).any():
        return times
    lowest = times.min()
    if times.dtype.kind == "i" and int(times.max()) - int(lowest) < 2**16:  # numpy sorts 16 bits in linear time
        times = times.astype(np.uint16) - lowest.astype(np.uint16)
        long.sort_by(times)
        counts = np.bincount(times)
        return np.repeat(lowest + np.arange(len(counts)), counts)
    long.sort_by(times)
    return np.sort(times)


def _box(recording: Recording) -> Box:
    dimensions, given, stated = 2 + ("z" in recording.roles), recording.reading.box, recording.long.sides
    if given is None and stated:
        given = [side * recording.reading.scale for side in stated[:dimensions]]
    return Box.periodic_of(given, dimensions)


def _with_individuals(recording: Recording, tracks: Tracks, rivals: list[str]) -> Tracks:
    """With their positions and identities."""
    long, roles = recording.long, recording.roles
    if len(rivals) == 1:  # before the positions, which then take the column's memory
        roles["id"] = rivals[0]
        tracks = identified(tracks, long.rows.pop(rivals[0]))
        if tracks.identities[0] < 0 and tracks.identities.max() < 0 and recording.source == "positions":
            raise FlockcastError(f"the column {rivals[0]} is empty, and a heading from positions needs identities")
    unwrapped = _read_unwrapped(recording)
    tracks = replace(tracks, positions=_positions(recording), unwrapped=unwrapped)
    if len(rivals) > 1:
        roles["id"] = best_identity(tracks, long.rows, rivals)
        long.notes.append(f"of the columns {', '.join(rivals)}, {roles['id']} follows the individuals best")
        tracks = identified(tracks, long.rows.pop(roles["id"]))
    if not rivals and tracks.counts.max() == 1:
        tracks = replace(tracks, identities=np.zeros(len(tracks), np.int32))
    return _without_repeats(recording, tracks)


def _without_repeats(recording: Recording, tracks: Tracks) -> Tracks:
    """A collar now and then logs a fix twice. Any other repeat is a sign that the columns are misread."""
    long, roles = recording.long, recording.roles
    if (row := first_repeat(tracks)) is not None:
        assert tracks.names is not None
        keys = pd.DataFrame({"frame": tracks.by_row(tracks.times), "id": tracks.identities})
        known = tracks.identities >= 0
        repeats = keys.duplicated().to_numpy() & known
        if recording.geographic and (repeats.mean() < RARE_REPEATS or long.format is Format.MOVEBANK):
            long.leave_out(repeats, "that repeat an individual's time")
            return tracks.where(~repeats)
        when = (
            f"in {roles['frame']} {keys['frame'][row]:.12g}" if "frame" in roles else "and no column looks like a frame"
        )
        when = f"{keys['frame'][row]:.12g} s after {recording.start}" if recording.start else when
        hint = other_identity(long.rows, tracks) or cause_of_repeats(long.rows[known], keys[known])
        raise FlockcastError(
            f"{long.counted} {long.rows.index[row]}: {roles['id']} {tracks.names[tracks.identities[row]]} is listed "
            f"twice {when}{hint}"
        )
    return tracks


def _read_unwrapped(recording: Recording) -> Floats | None:
    names = [recording.roles[role] for role in ("xu", "yu", "zu") if role in recording.roles]
    return recording.long.rows[names].to_numpy(np.float64) * recording.reading.scale if names else None


def _positions(recording: Recording) -> Floats:
    long, roles = recording.long, recording.roles
    positions = recording.take([axis for axis in "xyz" if axis in roles])
    if recording.geographic:
        long.notes.append(project(positions[:, :2]))
        long.length_unit = "m"
    elif long.counted == "line":
        sampled = positions[:: math.ceil(len(positions) / 20_000), :2]
        recording.suspect(plausibility.grouped_thousands(sampled.ravel(), f"{roles['x']} and {roles['y']}"))
    if recording.reading.scale != 1:
        positions *= recording.reading.scale
    return positions


def _unplace_the_lost(recording: Recording, tracks: Tracks) -> None:
    if (mark := plausibility.mark_of_the_lost(Motion.of(tracks), recording.reading.scale)) is not None:
        lost = (tracks.positions[:, 0] == mark) & (tracks.positions[:, 1] == mark)
        for values in [tracks.positions] + [tracks.directions, tracks.speeds] * (recording.source != "positions"):
            values[lost] = np.nan
        place = f"{mark / recording.reading.scale:g}"
        recording.long.notes.append(f"{lost.sum():,} rows at ({place}, {place}) count as lost: only leaps lead there")


def _on_one_clock(recording: Recording, tracks: Tracks) -> Tracks:
    step = recording.reading.clock
    if step is None and (recording.numbered or "id" not in recording.roles):
        return tracks
    if "id" not in recording.roles:
        raise FlockcastError(f"--clock needs identities: name their column, with {columns_option({'id': 'NAME'})}")
    usual, staggered = own_interval(tracks)
    if step is None and not staggered:
        return tracks
    usual = round_interval(usual)
    if tracks.unwrapped is not None:
        tracks = replace(
            tracks, positions=tracks.unwrapped, box=Box.periodic_of(None, tracks.dimensions), unwrapped=None
        )
    common, interpolated = on_common_clock(tracks, step or usual, usual)
    recording.long.notes.append(
        ("" if step else "the individuals' times differ, so they are ")
        + f"put on a common clock of {step or usual:g}{' s' if recording.start else ''} (--clock): "
        + f"{len(tracks.positions):,} fixes give {len(common.positions):,} positions, "
        + f"{interpolated:.0%} of them interpolated"
    )
    return common


def _check_positions(recording: Recording, tracks: Tracks, motion: Motion) -> None:
    long, roles, reading = recording.long, recording.roles, recording.reading
    if long.simulated or "id" not in roles:
        return
    recording.suspect(plausibility.clock_as_position(motion, roles))
    if {"frame", "id"} & set(recording.given):
        recording.suspect(plausibility.frames_as_individuals(motion, roles))
    has_unit = reading.length_unit or long.length_unit or length_unit_in(roles["x"]) or reading.scale != 1
    if not (has_unit or tracks.box.periods):
        recording.suspect(plausibility.degrees_as_lengths(motion, roles))
    if tracks.counts.max() == 1 and len(tracks) > 1 and sample_of(tracks).identities.max() > 0:
        recording.suspect(f"no two individuals share a {roles['frame']}, so it may not be the frame or the time")
