"""How a measure is declared. Tables, errors, plots, the config, the command line and the reference follow from that."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Literal, get_args

from flockcast.errors import FlockcastError
from flockcast.geometry.box import Floats

if TYPE_CHECKING:
    import pandas as pd

# Rows that lack one of the first four are left out; tracks that are not plane, or not periodic, are refused.
Need = Literal["headings", "positions", "speeds", "identities", "plane", "periodic"]
Takes = Literal["frame", "frames", "sums", "stretch"]


@dataclass(frozen=True)
class Axis:
    """What a curve is drawn against: its column and its label, and whether both axes are logarithmic."""

    name: str
    label: str
    logarithmic: bool = False


@dataclass(frozen=True)
class Curve:
    """`values` at each of `x`, and `numbers` that sum them up, such as a length or an exponent."""

    x: Floats
    values: dict[str, Floats]
    numbers: dict[str, float] = field(default_factory=dict)

    def to_dataframe(self, x: str = "x") -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({x: self.x} | self.values | self.numbers)

    def __repr__(self) -> str:
        numbers = "".join(f", {name} {value:.4g}" for name, value in self.numbers.items())
        return f"<Curve: {', '.join(self.values)} at {len(self.x):,} points{numbers}>"


@dataclass(frozen=True)
class Sums:
    """What a curve is made of, where that adds up over frames: `values`, and the way from their total to the curve."""

    values: Floats  # of one axis
    curve: Callable[[Floats], Curve]

    @staticmethod
    def total(parts: Iterable["Sums"]) -> "Sums":
        return reduce(lambda so_far, part: Sums(so_far.values + part.values, so_far.curve), parts)

    def finish(self) -> Curve:
        return self.curve(self.values)


@dataclass(frozen=True)
class Measure:
    """See `measure`, which makes these."""

    name: str
    function: Callable[..., Any]
    labels: Mapping[str, str]  # of the columns that are drawn, the measure's own first
    takes: Takes
    needs: frozenset[Need]
    against: Axis | None
    summaries: Mapping[str, str]  # the labels of a curve's numbers
    counts: tuple[str, ...]
    cost: Callable[[int], float]
    most: int | None
    limits: tuple[float | None, float | None]
    is_built_in: bool

    @cached_property
    def options(self) -> list[str]:
        """The function's keyword-only arguments, which the caller's options fill."""
        arguments = inspect.signature(self.function).parameters.values()
        return [each.name for each in arguments if each.kind is each.KEYWORD_ONLY]

    @property
    def numbers(self) -> Mapping[str, str]:
        """The labels of all that is one number for a frame, or for a stretch."""
        return self.summaries if self.against else self.labels

    def require_room_for(self, n: int) -> None:
        if self.most and n > self.most:
            raise FlockcastError(f"{self.name} is measured on up to {self.most:,} individuals, not {n:,}: leave it out")


def measure(
    label: str,
    *,
    also: Mapping[str, str] | None = None,
    takes: Takes | None = None,
    needs: Iterable[Need] = ("headings", "positions"),
    against: Axis | None = None,
    summaries: Mapping[str, str] | None = None,
    counts: Iterable[str] = (),
    cost: Callable[[int], float] = lambda n: 1e-4 + 1e-6 * n,
    most: int | None = None,
    limits: tuple[float | None, float | None] = (None, None),
) -> Callable[[Callable[..., Any]], Measure]:
    """Declare a function as the measure of its name.

    The function gets its own copy of the data, which it may modify, and is never called from two threads at once.

    Args:
        label: for an axis. The function gives a value, or a dict of the measure's own and others.
        also: the labels of those others, if they are to be drawn.
        takes: "frame", the default: the function gets a `Frame` and gives a number. "frames": it gets `Tracks` and
            gives a number for each frame, which is faster. "stretch": it gets all frames as `Tracks`, and gives one
            number or a `Curve`. "sums": it gets some frames as `Tracks`, and gives the `Sums` of a curve.
        needs: of "headings", "positions", "speeds" and "identities", what a row must have to be passed; and "plane"
            or "periodic", if the box must be so.
        against: the x axis, for a measure that gives a `Curve`. It then takes a stretch, or averages over frames.
        summaries: the labels of that curve's numbers.
        counts: the columns that are whole numbers.
        cost: seconds for a frame of n individuals, from which a cluster job's runtime is set.
        most: the largest head count that is accepted.
        limits: of the value, for its axis.

    >>> @measure("share that heads east")
    ... def eastward(frame):
    ...     return (frame.directions[:, 0] > 0).mean()
    >>> eastward.name
    'eastward'
    """
    if not isinstance(label, str):
        raise FlockcastError('a measure needs a label, as in @flockcast.measure("mean height")')
    takes, needs = takes or ("stretch" if against else "frame"), frozenset(needs)
    if takes not in get_args(Takes) or takes == ("frames" if against else "sums"):
        raise FlockcastError(f"takes is frame, stretch, frames for numbers, or sums for a curve; not {takes!r}")
    if unknown := needs - set(get_args(Need)):
        raise FlockcastError(f"needs lists some of {', '.join(get_args(Need))}, not {', '.join(sorted(unknown))}")

    def declared(function: Callable[..., Any]) -> Measure:
        name = function.__name__
        return Measure(
            name,
            function,
            {name: label, **(also or {})},
            takes,
            needs,
            against,
            summaries or {},
            tuple(counts),
            cost,
            most,
            limits,
            is_built_in=function.__module__.startswith("flockcast.measures."),
        )

    return declared
