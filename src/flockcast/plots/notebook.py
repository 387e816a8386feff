"""A snapshot, a measure or a movie of any run or tracks. They follow the caller's rcParams, and change none."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from flockcast.dynamics.run import Run, up_and_down
from flockcast.dynamics.spelling import key_columns, parse_condition
from flockcast.errors import FlockcastError, instance
from flockcast.machine import thread_count
from flockcast.measures.catalogue import find_measure
from flockcast.measures.declaration import Measure
from flockcast.measures.loop import is_by_frame
from flockcast.measures.measuring import measure_curve
from flockcast.measures.statistics.steady import steady_state
from flockcast.plots.colourings import Contact
from flockcast.plots.headings import heading_key
from flockcast.plots.lines import Meaning, add_line
from flockcast.plots.movie import Animation, Film
from flockcast.plots.ramps import draw_loop
from flockcast.plots.scene import Plane, View
from flockcast.plots.snapshots import caption, draw_state, set_scene, shows_headings
from flockcast.plots.style import BLUE, describe, own_title, split_key
from flockcast.plots.text import literal
from flockcast.plots.timeline import against_time, order_in_time, time_label
from flockcast.tracks.tracks import HasTracks, Tracks, tracks_of

_BEYOND_CHANCE = 14  # N v_a², which random headings exceed once in e¹⁴, or a million, starts


def plot_snapshot(
    source: HasTracks,
    time: float | None = None,
    ax: Axes | None = None,
    colour: str = "heading",
    *,
    plane: Plane = "xy",
    y_down: bool = False,
    key: bool = True,
    contact_radius: float | None = None,
    contact_angle: float = math.pi,
) -> Axes:
    """Draw one frame of a `Run` or `Tracks` as arrows, and return the axes.

    A run's arrows are as long as its speeds, and recorded ones are all alike. One without a heading is a grey dot.

    Args:
        time: of the frame, as in `tracks.times`; by default the last in which anyone has a heading.
        ax: by default that of a new pyplot figure.
        colour: "heading", "none", or the clusters of "k", "k_standardized" or "contacts".
        plane: onto which tracks in 3D are projected: "xy", "xz" or "yz".
        y_down: draw y downward, as the pixels of a video are.
        key: whether headings get a colour bar.
        contact_radius, contact_angle: how near and how aligned two must be to touch. A run has its own radius.
    """
    tracks, view = tracks_of(source), View(colour, Contact(contact_radius, contact_angle), plane, y_down, time)
    state, scene = view.of(tracks, thread_count(None))
    ax = _axes(ax, (8, 2 + 7.2 * scene.aspect) if scene.long else (5.4, 1 + 3.8 * min(1.5, scene.aspect)))
    set_scene(ax, scene)
    draw_state(ax, state, scene, len(state))
    if key and shows_headings(state):
        heading_key([ax], below=scene.long)
    own_title(ax, caption(state, scene, _subject(tracks)))
    return ax


def plot_measure(
    source: HasTracks,
    measure: str | Measure,
    ax: Axes | None = None,
    *,
    column: str | None = None,
    label: str | None = None,
    **options: Any,
) -> Axes:
    """Draw a measure of a `Run` or `Tracks`, and return the axes. Another call on them adds a line.

    A number is drawn against time, and a run's v_a at every step. A curve is drawn against its own axis, with its
    summaries in the legend. The legend also states the measures and parameters in which the lines differ.

    Args:
        measure: a name from docs/measures.md, or your own measure.
        ax: by default that of a new pyplot figure.
        column: another of the measure's values to draw, such as the "largest_share" of "contacts".
        label: of the line, as plain text.
        options: of the measure, as for `measure_tracks` and `measure_curve`.
    """
    tracks, chosen = tracks_of(source), find_measure(measure)
    column = column or chosen.name
    if column not in chosen.labels:
        raise FlockcastError(f"{chosen.name} has no column {column} to draw; it has {', '.join(chosen.labels)}")
    if chosen.against:
        curve = measure_curve(source, chosen, **options)
        if column not in curve.values:
            raise FlockcastError(f"the curve of {chosen.name} must have its values under the name {column}")
        x, y = curve.x, np.asarray(curve.values[column], float)
        stated = {chosen.summaries.get(name, name): value for name, value in curve.numbers.items()}
    else:
        x, y = against_time(source, chosen, column, options)
        stated = {} if is_by_frame(chosen) else {"over all frames": pd.Series(y).max()}
    if np.isnan(y).all():
        raise FlockcastError(f"{column} has no value on these tracks, so there is nothing to draw")

    meaning = Meaning(
        quantity=chosen.labels[column],
        limits=chosen.limits if column == chosen.name else (None, None),
        against=chosen.against,
        x_label=chosen.against.label if chosen.against else time_label(tracks),
        key=_key(tracks),
        name=None if label is None else literal(str(label)),
        summaries=stated,
    )
    ax = _axes(ax, (5.4, 3.6))
    add_line(ax, x, y, meaning)
    return ax


def animate(
    source: HasTracks,
    every: int = 1,
    colour: str = "heading",
    *,
    plane: Plane = "xy",
    y_down: bool = False,
    contact_radius: float | None = None,
    contact_angle: float = math.pi,
) -> Animation:
    """A movie of a `Run` or `Tracks`, with v_a beside it. It plays in a notebook; `.save` writes a GIF or an MP4.

    It shows one frame in `every`, and at most 2,000. The other arguments are those of `plot_snapshot`.
    """
    tracks, view = tracks_of(source), View(colour, Contact(contact_radius, contact_angle), plane, y_down, every=every)
    particles, scene = view.of(tracks, thread_count(None))
    return Animation([Film(particles, order_in_time(source))], scene, _subject(tracks))


def plot_ramp(runs: Sequence[Run], ax: Axes | None = None) -> Axes:
    """Draw the steady order parameter of the runs of `simulate_ramp` as a hysteresis loop, and return the axes."""
    etas = [instance("each of runs", run, Run).condition.eta for run in runs]
    if not etas or etas != up_and_down(etas[: len(etas) // 2]):
        raise FlockcastError("give the runs of simulate_ramp, in their order")
    table = pd.DataFrame([vars(steady_state(run)) | vars(run.condition.model) for run in runs])
    ax = _axes(ax, (4.4, 3.2))
    draw_loop(ax, table.assign(eta=etas, ramp=np.repeat(["rising", "falling"], len(etas) // 2)), BLUE)
    ax.legend(frameon=False)
    return ax


def _axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is not None:
        return instance("ax", ax, Axes)
    from matplotlib import pyplot  # whose figures a notebook shows

    return pyplot.subplots(figsize=inches, layout="constrained")[1]


def _key(tracks: Tracks) -> dict[str, Any] | None:
    if not tracks.law:
        return None
    condition = parse_condition(tracks.law.key)
    return key_columns(condition) | {"start": _start(condition.n, max(tracks.law.va[:1], default=0))}


def _start(n: int, order: float) -> str:
    """By v_a at step 0, since a run does not keep how its start was asked for."""
    if n > 1 and order > 1 - 1e-6:
        return "ordered"
    return "partly ordered" if n * order**2 > _BEYOND_CHANCE else "disordered"


def _subject(tracks: Tracks) -> str:
    key = _key(tracks)
    return describe(key, split_key(pd.DataFrame([key]))[1]) if key else ""
