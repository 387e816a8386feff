"""Arrays laid out for vector loads."""

import math

import numpy as np
from numpy.typing import DTypeLike, NDArray

from flockcast.compiled.lanes import WIDTH, padded


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    """Zeros of a 32-bit type that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + WIDTH, dtype)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + size].reshape(shape)


def columns(length: int, *dtypes: DTypeLike) -> list[NDArray]:
    """An aligned array of each type, with room to load up to 64 lanes at any index below `length`."""
    # A stride that is a multiple of a page would put every column into the same cache set.
    stride = padded(length, 1024) + 5 * WIDTH
    memory = aligned((len(dtypes), stride), np.uint32)
    return [row.view(dtype) for row, dtype in zip(memory, dtypes, strict=True)]
