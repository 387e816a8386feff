"""Checksums of the numbers in a result, which no library's version affects."""

import hashlib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flockcast.pipeline.stored.arrays import rows_in_a_slab
from flockcast.storage.files import PathLike
from flockcast.storage.hdf5 import open_hdf5
from flockcast.storage.tables import read_table


def content_digest(path: PathLike) -> str:
    """Of a table's columns of numbers, or of an HDF5 file's datasets; not of the checkpoint and samples in groups."""
    if Path(path).suffix == ".parquet":
        numbers = read_table(path).select_dtypes("number")
        # The key says what Ly is, and earlier archives hold digests of tables without it.
        return _digest({str(name): column.to_numpy() for name, column in numbers.items() if name != "Ly"})
    with open_hdf5(path) as file:
        return _digest({name: each for name, each in file.items() if isinstance(each, h5py.Dataset)})


def _digest(arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for name, values in sorted(arrays.items()):
        digest.update(f"{name} {values.dtype.name} {values.shape}".encode())
        for slab in _slabs(values):
            digest.update(np.ascontiguousarray(slab).tobytes())
    return digest.hexdigest()


def _slabs(values: Any) -> Iterator[Any]:
    if values.ndim < 2 or values.nbytes < 2**26:
        yield values[:]
        return
    rows = rows_in_a_slab(values)
    for run, row in product(range(len(values)), range(0, values.shape[1], rows)):
        yield values[run, row : row + rows]
