"""Headings that a file states, as an angle or a vector, and whether the motion bears them out."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flockcast.errors import FlockcastError
from flockcast.geometry.box import Floats
from flockcast.readers.motion import Motion

_DEGREES = re.compile(r"°|(?<![a-z])(deg(r[eé]e?s?)?|grad(os|i)?)(?![a-z])")
_RADIANS = re.compile(r"(?<![a-z])rad(ians?)?(?![a-z])")
AN_AXIS = "spans only half a turn, as a body axis without head and tail does"


def directions_of(angles: Floats, unit: str) -> Floats:
    radians = angles if unit == "radians" else np.radians(angles if unit == "degrees" else 90 - angles)
    return np.column_stack([np.cos(radians), np.sin(radians)])


def unit_of_angles(name: str, angles: Floats, motion: Motion) -> str:
    """By the column's name, its values or the motion. The first axis of the motion's directions holds the angles."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    if _DEGREES.search(words):
        return "degrees"
    largest = np.nanmax(np.abs(angles), initial=0)
    if _RADIANS.search(words) or largest <= 6.3:
        return "radians"
    sampled, moved = motion.tracks.directions[motion.start, 0], _turns(motion.steps)
    fits = {}
    for unit in ("degrees", "radians"):
        stated = _turns(directions_of(sampled, unit))
        fits[unit] = max(abs(_mean((stated * other) ** power)) for other in (moved, moved.conj()) for power in (1, 2))
    unit = max(fits, key=lambda each: fits[each])
    if len(motion) >= 20 and fits[unit] > min(fits.values()) + max(0.2, 3 / np.sqrt(len(motion))):
        return unit
    raise FlockcastError(
        f"{name} reaches {largest:g}, so it may be in degrees or in unwrapped radians: say which, with "
        "--angle-unit degrees or --angle-unit radians"
    )


def fills_half_a_turn(directions: Floats) -> bool:
    """Whether the headings reach both ends of ±90° or of 0 to 180°, and none lies beyond."""
    x, y = directions[np.isfinite(directions[:, 0]), :2].T
    return len(x) >= 30 and any(
        across.min() > -0.002 and along.min() < -0.99 and along.max() > 0.99 for across, along in ((x, y), (y, x))
    )


def is_witness(motion: Motion) -> bool:
    """Whether the steps are many and short enough to show where individuals head."""
    return bool((motion.lengths > 0).sum() >= 20 and np.quantile(motion.lengths, 0.75) < 0.15 * motion.extent.max())


def disagreement(motion: Motion) -> str | None:
    """How the stated headings differ from the steps, if in a way that noise does not explain."""
    directions = motion.tracks.directions
    with np.errstate(invalid="ignore"):
        moved = motion.steps / motion.lengths[:, None]
    # A heading may be that of the step that starts in its frame, or of the one that ends there.
    ends = [directions[rows] for rows in (motion.start, motion.end)]
    stated = max(ends, key=lambda each: _mean(np.einsum("ij,ij->i", each, moved)))
    cosines = np.einsum("ij,ij->i", stated, moved)
    if (count := np.isfinite(cosines).sum()) < 20:
        return None
    agreement, margin = _mean(cosines), max(0.2, 3 / np.sqrt(count))
    backwards, sideways = (cosines < -0.85).sum() / count, (np.abs(cosines) < 0.5).sum() / count
    if fills_half_a_turn(directions) and backwards > 0.01:
        return AN_AXIS
    if backwards > max(0.1, 2 * sideways):
        return "often points against the motion, as a body axis without head and tail does"
    along, heads = _turns(moved), _turns(stated)
    rivals = {
        "is mirrored against the motion, as a compass bearing or a flipped y is": abs(_mean(heads * along)),
        "is turned against the motion, so it counts from another direction": abs(_mean(heads * along.conj())),
    }
    axis = max(abs(_mean((heads * other) ** 2)) for other in (along, along.conj()))
    cause = max(rivals, key=lambda each: rivals[each])
    if rivals[cause] > max(agreement, 0.1) + margin:
        return cause
    if axis > max(agreement, 0.1) + margin:
        return "follows the motion only up to half a turn, as a body axis without head and tail does"
    by_row = np.full(directions.shape, np.nan)
    by_row[motion.start] = moved
    persistence = _mean(np.einsum("ij,ij->i", moved, by_row[motion.end]))
    return "is unrelated to the motion, which is smooth" if agreement < 0.25 and persistence > 0.3 + margin else None


def _turns(vectors: Floats) -> NDArray[Any]:
    """Directions in the plane, as complex numbers of length 1."""
    plane = vectors[:, 0] + 1j * vectors[:, 1]
    with np.errstate(invalid="ignore"):
        return plane / np.abs(plane)


def _mean(values: NDArray[Any]) -> Any:
    known = values[np.isfinite(values)]
    return known.mean() if len(known) else 0.0
