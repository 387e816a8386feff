"""Steady quantities against a parameter. docs/steady-state.md defines the error bars."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flockcast.plots.scales import cell_edges, choices_of, name_values, places, set_scale
from flockcast.plots.style import (
    GREY,
    LABELS,
    MARKERS,
    by_condition,
    describe,
    headline,
    logarithmic_axes,
    panels,
    series_colours,
    shared_legend,
    split_key,
    title,
)
from flockcast.plots.text import fold, room

_DOUBTFUL = "not shown to be steady"
_ALWAYS = ("order_parameter", "susceptibility", "binder", "convergence_time")


@dataclass(frozen=True)
class Layout:
    """A study's axes, the one along x first, and the densities that it asked for."""

    axes: tuple[str, ...]
    densities: tuple[float, ...] = ()

    def on_grid(self, table: pd.DataFrame) -> pd.DataFrame:
        """With each density as asked for. N is rounded, which gives every box side densities of its own."""
        if not self.densities or not {"L", "Ly"} & set(self.axes):
            return table
        asked = np.array(self.densities)
        return table.assign(rho=asked[np.abs(np.subtract.outer(table["rho"].to_numpy(), asked)).argmin(axis=1)])

    def stated(self, table: pd.DataFrame) -> str:
        """All that is the same throughout."""
        grid, fixed = self.on_grid(table), split_key(table)[1]
        if len(self.densities) == 1 and "N" not in fixed:
            fixed = ["rho", *fixed]
        rounded = "" if np.allclose(grid["rho"], table["rho"]) else "; $N$ is $\\rho$ times the area, rounded"
        return describe(grid.iloc[0], fixed) + rounded


def get_label(table: pd.DataFrame, column: str) -> str:
    """Return a column's axis label. That of the order parameter depends on the table's `alignment`."""
    if column != "order_parameter":
        return LABELS[column]
    is_nematic = table["alignment"] == "nematic"
    return (
        "nematic order $S$"
        if is_nematic.all()
        else "order: $v_a$, or $S$ for rods"
        if is_nematic.any()
        else LABELS["va"]
    )


def draw_scan(
    ax: Axes, rows: pd.DataFrame, y: str, label: str | None, colour: Any, marker: str, shift: float = 0
) -> None:
    """`y` against the scan's parameter. Hollow markers are conditions that are not shown to be steady.

    Choices have no line between them, and are moved by `shift`, so that several series stand side by side.
    """
    name = rows["x"].iloc[0]
    rows, choices = rows.sort_values(name), choices_of(name, rows[name])
    x = places(name, rows[name]) + (shift if choices else 0)
    look = {"color": colour, "marker": marker, "linestyle": "none" if choices else "-"}
    ax.errorbar(x, rows[y], rows[f"{y}_error"], label=label, elinewidth=0.8, **look)
    ax.update_datalim(np.column_stack([x, np.zeros(len(x))]), updatey=False)  # also the missing points
    doubtful = (~rows["settled"] & rows[y].notna()).to_numpy()
    if doubtful.any():
        ax.plot(x[doubtful], rows[y][doubtful], marker, color=colour, markerfacecolor="white", markersize=4.5, zorder=3)
        ax.plot([], [], "o", color=GREY, markerfacecolor="white", label=_DOUBTFUL)


def note_gaps(ax: Axes, table: pd.DataFrame, y: str) -> None:
    """Say under the panel what is missing from it, and why."""
    missing = table[y].isna()
    gaps = {"no error bar, too few runs": ~missing & table[f"{y}_error"].isna()}
    if y in ("order_parameter", "susceptibility", "binder"):
        gaps["no value, stored without the nematic order"] = missing
    if y == "convergence_time":
        gaps["no time, too few runs converged"] = missing
        gaps["stragglers count as the run's length"] = ~missing & (table["converged_share"] < 1)
    notes = [f"{points.sum()} of {len(table)}: {words}" for words, points in gaps.items() if points.any()]
    if notes:
        below: dict[str, Any] = {"xycoords": ax.xaxis.label, "textcoords": "offset points", "va": "top"}
        text = fold("\n".join(notes), 1.15 * room(ax)[0], "small")
        ax.annotate(text, (0.5, 0), (0, -2), ha="center", size="small", color=GREY, **below)
    if missing.all():
        ax.set_yticks([])


def study(table: pd.DataFrame, layout: Layout, measured: list[tuple[str, str]]) -> Figure:
    """A panel for each steady statistic and each `measured` column and label; a line for each value of other axes."""
    quantities = [(name, get_label(table, name)) for name in _ALWAYS] + measured
    x, *series = layout.axes
    grid = layout.on_grid(table) if "rho" in series else table
    lines = [rows for _, rows in grid.groupby(series)] if series else [grid]
    shifts = (np.arange(len(lines)) - (len(lines) - 1) / 2) * min(0.12, 0.7 / len(lines))
    figure, axes = panels(len(quantities), 2 if len(quantities) <= 4 else 3, 0.8 if len(quantities) <= 12 else 0.72)
    for place, (ax, (y, label)) in enumerate(zip(axes, quantities, strict=True)):
        ax.set_ylabel(fold(label, room(ax)[1]))
        for rows, colour, marker, shift in zip(lines, series_colours(len(lines)), cycle(MARKERS), shifts, strict=False):
            draw_scan(ax, rows, y, describe(rows.iloc[0], series) or None, colour, marker, shift)
        set_scale(ax, "x", x, layout.on_grid(table)[x])
        if y == "susceptibility" and len(lines) <= 4 and not choices_of(x, table[x]):
            _mark_peaks(ax, lines, y)
        note_gaps(ax, table, y)
        title(ax, place)
    headline(figure, layout.stated(table))
    shared_legend(figure)
    return figure


def phase_diagram(table: pd.DataFrame, layout: Layout) -> Figure:
    """The order parameter and χ over two axes. Each cell reaches halfway to its neighbours."""
    (x, y), grid = layout.axes, layout.on_grid(table)
    grid = grid.assign(across=places(x, grid[x]), upward=places(y, grid[y]))
    figure, axes = panels(2, aspect=0.78)
    for place, (ax, name) in enumerate(zip(axes, ("order_parameter", "susceptibility"), strict=True)):
        for which, parameter in (("x", x), ("y", y)):
            set_scale(ax, which, parameter, grid[parameter])
            if not choices_of(parameter, grid[parameter]):  # round ticks would name values that nobody simulated
                name_values(getattr(ax, f"{which}axis"), np.unique(grid[parameter]))
        cells = grid.pivot(index="upward", columns="across", values=name)
        edges = cell_edges(ax.xaxis, cells.columns.to_numpy()), cell_edges(ax.yaxis, cells.index.to_numpy())
        mesh = ax.pcolormesh(*edges, cells, vmin=0, vmax=1 if name == "order_parameter" else None, rasterized=True)
        if len(doubtful := grid[~grid["settled"]]):
            look: dict[str, Any] = {"color": GREY, "markerfacecolor": "white", "scalex": False, "scaley": False}
            ax.plot(doubtful["across"], doubtful["upward"], "o", label=_DOUBTFUL, **look)
        ax.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
        figure.colorbar(mesh, ax=ax)
        title(ax, place, get_label(table, name))
    headline(figure, layout.stated(table))
    shared_legend(figure)
    return figure


def cluster_sizes(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1)
    varied, fixed = split_key(table)
    lines = by_condition(table)
    for rows, colour in zip(lines, series_colours(len(lines)), strict=True):
        ax.plot(rows["smallest"], rows["share"], "o-", color=colour, label=describe(rows.iloc[0], varied) or None)
    logarithmic_axes(ax)
    ax.set(xlabel="cluster size $s$", ylabel="share of particles in sizes $s$ to $2s-1$")
    headline(figure, describe(table.iloc[0], fixed))
    shared_legend(figure)
    return figure


def _mark_peaks(ax: Axes, lines: list[pd.DataFrame], y: str) -> None:
    """Stated in a list above the curves, since the peaks of several sizes lie close together."""
    words = []
    for rows, colour in zip(lines, series_colours(len(lines)), strict=True):
        x, known = rows["x"].iloc[0], rows.dropna(subset=y)
        peak = known.nlargest(1, y)
        if len(peak) and rows[x].min() < peak[x].iloc[0] < rows[x].max():
            words.append((f"peak at {describe(peak.iloc[0], [x])}", colour))
    for line, (text, colour) in enumerate(words):
        above: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset fontsize", "va": "top"}
        ax.annotate(text, (0, 1), (0.5, -1.2 * line), color=colour, size="small", **above)
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / (1 - 0.1 * len(words)))
