"""Hysteresis loops."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flockcast.plots import style
from flockcast.plots.scans import Layout, get_label

_Y = "order_parameter"
_BRANCHES = {"rising": (">", "-", "full"), "falling": ("<", "--", "none")}  # a marker points the way that η goes


def loops(table: pd.DataFrame, layout: Layout) -> Figure:
    """A loop for each value of the other axes."""
    series = [name for name in layout.axes if name not in ("eta", "ramp")]
    lines = [rows for _, rows in layout.on_grid(table).groupby(series)] if series else [table]
    figure, (ax,) = style.panels(1)
    for rows, colour in zip(lines, cycle(style.series_colours(len(lines))), strict=False):
        draw_loop(ax, rows, colour, style.describe(rows.iloc[0], series))
    style.headline(figure, layout.stated(table))
    style.shared_legend(figure)
    return figure


def draw_loop(ax: Axes, table: pd.DataFrame, colour: Any, name: str = "") -> None:
    """From `eta`, `ramp`, `alignment` and the order parameter's columns. The area of the loop is shaded."""
    branches = {ramp: table[table["ramp"] == ramp].sort_values("eta") for ramp in _BRANCHES}
    for ramp, (marker, line, fill) in _BRANCHES.items():
        rows, label = branches[ramp], ", ".join(filter(None, [name, f"$\\eta$ {ramp}"]))
        look: dict[str, Any] = {"marker": marker, "linestyle": line, "fillstyle": fill, "markersize": 5}
        ax.errorbar(rows["eta"], rows[_Y], rows[f"{_Y}_error"], color=colour, label=label, elinewidth=0.8, **look)
    rising, falling = branches.values()
    style.band(ax, rising["eta"], rising[_Y].to_numpy(), falling[_Y].to_numpy(), colour)
    ax.set(xlabel=style.LABELS["eta"], ylabel=get_label(table, _Y), ylim=(0, 1.02))
