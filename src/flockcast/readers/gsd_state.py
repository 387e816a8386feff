"""A state in a GSD frame: in the format's single precision, and exactly in the frame's log.

k is a count, so the smallest rounding can change it. With the log, an exported run is measured as the run itself.
"""

from collections.abc import Sequence

import gsd.hoomd
import numpy as np
from numpy.typing import NDArray

LOG_NAMES = [f"particles/flockcast/{name}" for name in ("x", "y", "heading", "speed")]
CONDITION_LOG_NAME = "flockcast/condition"


def store_state(frame: gsd.hoomd.Frame, positions: NDArray, headings: NDArray, speeds: NDArray) -> None:
    state = [*np.ascontiguousarray(positions.T), headings, speeds]
    frame.particles.N = len(positions)
    for name, values in _particle_arrays(*state).items():
        setattr(frame.particles, name, values.astype(np.float32))  # which every version of the format can hold
    frame.log.update(zip(LOG_NAMES, state, strict=True))


def finest_arrays(stored: dict[str, NDArray], logged: Sequence[NDArray]) -> dict[str, NDArray]:
    """A frame's position, orientation and velocity from its log, unless the particles were edited since."""
    if any(np.shape(values) != (len(stored["position"]),) for values in logged):
        return stored
    exact = {name: values for name, values in _particle_arrays(*logged).items() if name in stored}
    unedited = all(np.allclose(stored[name], exact[name], rtol=2**-23, atol=2**-149) for name in exact)
    return exact if unedited else stored


def _particle_arrays(x: NDArray, y: NDArray, headings: NDArray, speeds: NDArray) -> dict[str, NDArray]:
    """The heading is both a turn about z and the velocity's direction."""
    zeros = np.zeros(len(x))
    return {
        "position": np.column_stack([x, y, zeros]),
        "orientation": np.column_stack([np.cos(headings / 2), zeros, zeros, np.sin(headings / 2)]),
        "velocity": np.column_stack([speeds * np.cos(headings), speeds * np.sin(headings), zeros]),
    }
