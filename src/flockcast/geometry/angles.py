"""Headings as unit vectors, with the same bits on every CPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flockcast.compiled.buffers import columns
from flockcast.compiled.elementary import cos_sin
from flockcast.compiled.jit import kernel
from flockcast.compiled.lanes import WIDTH, load, store


def unit_vectors(headings: NDArray[np.float64]) -> NDArray[np.float32]:
    """(..., 2) cosines and sines of angles in radians."""
    angles, cos, sin = columns(headings.size, np.float32, np.float32, np.float32)
    angles[: headings.size] = (headings - 2 * np.pi * np.rint(headings / (2 * np.pi))).ravel()
    _cos_sin(angles, headings.size, cos, sin)
    return np.stack([cos[: headings.size], sin[: headings.size]], axis=-1).reshape(*headings.shape, 2)


@kernel
def _cos_sin(angles: Any, count: int, cos: Any, sin: Any) -> None:
    for i in range(0, count, WIDTH):
        c, s = cos_sin(load(angles, i, WIDTH))
        store(cos, i, c)
        store(sin, i, s)
