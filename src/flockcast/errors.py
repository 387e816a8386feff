"""The error for a mistake that the user can mend, and the checks that raise it."""

import difflib
import numbers
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_LISTED = 10**7  # seeds, or saved times
MAX_MAGNITUDE = 1e15  # of a coordinate or a velocity, whose square must fit in float32


class FlockcastError(ValueError):
    """Bad input. The message names the cause, so it is shown without a traceback."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the subject, if there is one, before the message of such an error."""
    try:
        yield
    except FlockcastError as error:
        raise (FlockcastError(f"{subject}: {error}") if subject else error) from None


def did_you_mean(wanted: str, known: Iterable[str]) -> str | None:
    """The question that offers the closest of the known names, whatever its case; None if none is close."""
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(wanted.lower(), spellings, 1)
    return f"did you mean {spellings[close[0]]}?" if close else None


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int in low..high."""
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        raise FlockcastError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, low: float, high: float) -> float:
    """`value` as a float in [low, high]."""
    if not (_is_number(value) and low <= value <= high):
        raise FlockcastError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def finite_array(name: str, values: Any, shape: tuple[int | str, ...]) -> NDArray[np.float64]:
    """`values` as a writable C-ordered float64 array. A string in `shape` names a length that is free."""
    try:
        if np.iscomplexobj(values) or (isinstance(values, np.ma.MaskedArray) and values.mask.any()):
            raise TypeError("complex or masked values would be misread")
        array = np.require(values, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise FlockcastError(f"{name} must be an array of numbers: {error}") from None
    fits = array.ndim == len(shape) and all(
        isinstance(wanted, str) or wanted == found for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not fits:
        raise FlockcastError(f"{name} must have shape ({', '.join(map(str, shape))}), not {array.shape}")
    if not np.isfinite(array).all():
        raise FlockcastError(f"{name} holds NaN or infinite values")
    return array


def instance[Kind](name: str, value: Any, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        raise FlockcastError(f"{name} must be a {kind.__name__}, not {value!r:.80}")
    return value


def listed_numbers(name: str, values: Any, low: int, high: int) -> list[int]:
    """`values` as a list of ints in low..high. One that is too long, or endless, is refused before it is checked."""
    if not isinstance(values, Iterable):
        raise FlockcastError(f"{name} must be a list or a range, such as [{low}], not {values!r}")
    listed = values[: MAX_LISTED + 1] if isinstance(values, range) else list(islice(values, MAX_LISTED + 1))
    if len(listed) > MAX_LISTED:
        raise FlockcastError(f"{name} may list at most {MAX_LISTED:,} numbers")
    return [whole_number(f"each of {name}", value, low, high) for value in listed]


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
