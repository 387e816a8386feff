"""Samples and checkpoints of release 0.2.0, which are converted so that an upgrade simulates nothing again."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from flockcast.geometry.box import Floats

SAMPLES_VERSION = 2  # an attribute of each dataset of samples; 0.2.0 wrote none
_MIN_PEAK_Z_SCORE = 5
_STRING_OR_COMMENT = re.compile(
    r"""
    ( \"""(?:\\.|[^\\])*?\""" | '''(?:\\.|[^\\])*?''' | "(?:\\.|[^\\"\n])*" | '(?:\\.|[^\\'\n])*' )
    | (?:\A|\n) [ ]* (?:\#[^\n]*)? (?=\n|\Z)   # a line without code
    | [ ]* \#[^\n]*
    """,
    re.VERBOSE | re.DOTALL,
)
_IMPORT = re.compile(r"^\s*(?:from \w+|import .*)", re.MULTILINE)
_MODULE = re.compile(r"(?:\bfrom|\bimport|,) *(\w+)")


def read_v1_user_code(file: str | None) -> str:
    """Return the text by which version 1 samples identify a user's measure. It must never change."""
    sources: dict[Path, str] = {}
    pending = [Path(file)] if file else []
    while pending:
        if (path := pending.pop()) not in sources and path.is_file():
            sources[path] = _STRING_OR_COMMENT.sub(r"\1", path.read_text("utf-8", "replace")).strip()
            imports = "\n".join(_IMPORT.findall(sources[path]))
            pending += [path.with_name(f"{name}.py") for name in _MODULE.findall(imports)]
    return "".join(sources.values())


def is_noise_aligned(measure: str, attributes: Mapping[str, Any]) -> bool:
    """Whether these samples are profiles that were centred on their own maximum, even where that was noise."""
    return measure == "band_profile" and "version" not in attributes


def flatten_noise_peaks(samples: Floats) -> Floats:
    """Average each such profile over all shifts, unless its peak is significant against Poisson noise.

    A row of `samples` is a frame count of 1, then the count in each bin, then the flow in each bin.
    """
    profiles = samples[:, 1:].reshape(len(samples), 2, -1)
    counts, bin_count = profiles[:, 0], profiles.shape[2]
    weights = np.exp(-0.5 * ((np.arange(bin_count) - bin_count // 2) * 32 / bin_count) ** 2)
    weights -= weights.mean()
    is_significant = counts @ weights > _MIN_PEAK_Z_SCORE * np.sqrt(counts.mean(axis=1) * (weights @ weights))
    profiles = np.where(is_significant[:, None, None], profiles, profiles.mean(axis=2, keepdims=True))
    return np.column_stack([samples[:, 0], profiles.reshape(len(samples), -1)])
