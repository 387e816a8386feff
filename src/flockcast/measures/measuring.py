"""Measures of runs and of recorded tracks, as tables."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from flockcast.dynamics.run import Run
from flockcast.errors import FlockcastError
from flockcast.geometry.box import Floats
from flockcast.machine import thread_count
from flockcast.measures.catalogue import default_measures, find_measure
from flockcast.measures.declaration import Curve, Measure
from flockcast.measures.loop import Options, by_frame, find_steady_start, is_by_frame, of_stretch
from flockcast.tracks.tracks import HasTracks, Tracks, tracks_of

Wanted = Iterable[str | Measure] | str | Measure


def measure_tracks(
    tracks: HasTracks,
    measures: Wanted | None = None,
    *,
    features: Literal["paper", "standardized", "none"] = "paper",
    contact_radius: float | None = None,
    contact_angle: float = math.pi,
    threads: int | None = None,
    progress: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """A row for each frame in which anyone has a heading: `frame`, `n` of those, and a column for each measure.

    Where the frame rate is known, `time` is in seconds. A curve is as `measure_curve` gives it.
    Its points follow in rows of their own, without a `frame`.

    Args:
        tracks: `Tracks` or a `Run`.
        measures: names from docs/measures.md, or your own measures. By default `va`, `k` and, if a
            `contact_radius` is given, `contacts`.
        features: on which `k` is measured; "none" leaves it empty.
        contact_radius, contact_angle: how near and how aligned two must be to touch. A run has its own radius.
        options: further options of the measures.

    >>> from flockcast import simulate
    >>> run = simulate(n=100, box=5.0, steps=20, save_at=[0, 10, 20])
    >>> list(measure_tracks(run, ["va", "rotation"]).columns)
    ['frame', 'n', 'va', 'rotation']
    """
    chosen = choose_measures(measures, contact_radius)
    options = _known(chosen, options) | {
        "features": features,
        "contact_radius": contact_radius,
        "contact_angle": contact_angle,
    }
    frames, curves = measure_all(tracks, chosen, options, threads, progress)
    tables = [*([] if frames is None else [frames]), *curves.values()]
    return pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]


def measure_curve(tracks: HasTracks, measure: str | Measure, *, threads: int | None = None, **options: Any) -> Curve:
    """One measure that is a curve, taken over all frames together. Slice the tracks to take fewer.

    Of a `Run`, a curve that averages over frames leaves out the first half, as `steady_state` does, unless all saved
    states lie in it. `run.tracks` has every saved state.

    The `Curve` has its points in `x`, an array for each of the measure's columns in `values`, and any numbers that
    sum it up, such as a correlation length, in `numbers`.

    Args:
        tracks: `Tracks`, or a `Run`, whose saved states are the frames.
        measure: the name of a curve in docs/measures.md, or a curve of your own.
        threads: by default all cores. The result does not depend on their number.
        options: those of the measure, such as `bins`.

    >>> from flockcast import simulate
    >>> curve = measure_curve(simulate(n=100, box=5.0, steps=20), "pair_distribution", bins=5)
    >>> curve.x.tolist(), list(curve.values)
    ([0.25, 0.75, 1.25, 1.75, 2.25], ['pair_distribution'])
    """
    chosen = find_measure(measure)
    if chosen.against is None:
        raise FlockcastError(f"{chosen.name} is a number and not a curve: use measure_tracks")
    return of_stretch(chosen, _select_frames(tracks, chosen), _known([chosen], options), thread_count(threads))


def choose_measures(wanted: Wanted | None, contact_radius: float | None = None) -> list[Measure]:
    if wanted is None:
        wanted = default_measures(contact_radius)
    listed = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    chosen = {each.name: each for each in map(find_measure, listed)}
    if not chosen:
        raise FlockcastError("name at least one measure")
    return list(chosen.values())


def measure_all(
    source: HasTracks, measures: list[Measure], options: Options, threads: int | None, progress: bool = False
) -> tuple[pd.DataFrame | None, dict[str, pd.DataFrame]]:
    """The table of frames, unless all measures are curves, and a table for each curve."""
    tracks, threads, curves = tracks_of(source), thread_count(threads), {}
    columns: dict[str, Floats] = {}
    for each in measures:
        each.require_room_for(int(tracks.counts.max(initial=0)))
    for each in measures:
        if is_by_frame(each):
            columns |= by_frame(each, tracks, options, threads, progress)
        elif each.against:
            curve = of_stretch(each, _select_frames(source, each), options, threads)
            curves[each.name] = curve.to_dataframe(each.against.name)
        else:
            numbers = of_stretch(each, tracks, options, threads).numbers
            columns |= {name: np.full(len(tracks), value) for name, value in numbers.items()}
    if not columns:
        return None, curves
    if not len(tracks):
        raise FlockcastError("there are no frames to measure: simulate with save_at")
    if taken := {"frame", "n"} & set(columns):
        raise FlockcastError(f"a measure may not be named {taken.pop()}")
    table = pd.DataFrame({"frame": tracks.times, "n": tracks.headed} | columns)
    if tracks.units.fps and "time" not in columns:
        table.insert(1, "time", tracks.times / tracks.units.fps)
    table = table[tracks.headed > 0].reset_index(drop=True)
    return table.astype({name: "Int64" for each in measures for name in each.counts if name in table}), curves


def _select_frames(source: HasTracks, curve: Measure) -> Tracks:
    tracks = tracks_of(source)
    if isinstance(source, Run) and curve.takes != "stretch":
        return tracks[find_steady_start(source.times.tolist(), source.steps) :]
    return tracks


def _known(measures: list[Measure], options: dict[str, Any]) -> dict[str, Any]:
    if unknown := set(options) - {name for each in measures for name in each.options}:
        raise FlockcastError(f"none of these measures has the option {', '.join(sorted(unknown))}")
    return options
