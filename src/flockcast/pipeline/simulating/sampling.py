"""Measures that are taken as a run goes. A sample is a row of numbers, and no state is kept."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from flockcast.dynamics.model import Condition
from flockcast.dynamics.run import Run
from flockcast.geometry.box import Floats
from flockcast.measures.catalogue import Configured
from flockcast.measures.declaration import Sums
from flockcast.measures.loop import by_frame, sums_of
from flockcast.pipeline.stored.migration import SAMPLES_VERSION, is_noise_aligned, read_v1_user_code
from flockcast.tracks.tracks import Tracks

_REPEAT_COUNT = 30  # evaluations within which a measure that draws random numbers is expected to vary


class Sampler:
    """`example` is the sample of a fixed state. It tells the width of a row, and whether the measure has changed."""

    def __init__(self, sampled: Configured, condition: Condition) -> None:
        self._sampled, self._measure = sampled, sampled.load()
        self._example, self.name = _gas(condition), self._measure.name
        self.columns = [] if self._measure.against else list(by_frame(self._measure, self._example, {}, 1))
        self.example = self.sample(self._example, 1)
        # An upgrade must not redo a simulation, so of the library's code only its numbers count.
        self._made_by = self._digest_definition(sampled.declared.digest_user_code())

    def sample(self, frame: Tracks, threads: int) -> Floats:
        if self._measure.against:
            return sums_of(self._measure, frame, {}, threads).values
        found = by_frame(self._measure, frame, {}, threads)
        return np.concatenate([found.get(name, [np.nan]) for name in self.columns])

    def added_up(self, total: Floats) -> Sums:
        return Sums(total, sums_of(self._measure, self._example, {}, 1).curve)

    @property
    def attributes(self) -> dict[str, Any]:
        """For the samples' dataset."""
        example = _summarize(self.example)
        return {"columns": self.columns, "made_by": self._made_by, "example": example, "version": SAMPLES_VERSION}

    @property
    def signature(self) -> str:
        """Identifies the measure in a checkpoint's name. A user's may draw random numbers, so only its code counts."""
        return self._made_by if self._sampled.declared.file else self.v1_signature

    @property
    def v1_signature(self) -> str:
        return " ".join([self._digest_v1_definition(), *(f"{number:.4g}" for number in _summarize(self.example))])

    def matches(
        self, samples: Any, first_rows: Iterable[tuple[Tracks, Floats]], is_same_user_code: bool | None
    ) -> bool:
        """Whether this measure would give the samples in a dataset.

        Args:
            samples: the dataset.
            first_rows: some runs' first frames, each with its stored sample.
            is_same_user_code: what the block's record says, if anything. Version 1 digests miss imported packages.
        """
        stored = samples.attrs
        same_definition = stored["made_by"] == self._made_by
        if not same_definition and "version" not in stored:
            same_definition = stored["made_by"] == self._digest_v1_definition()
            if is_same_user_code is not None and self._sampled.declared.file:
                same_definition = is_same_user_code
        if not same_definition or samples.shape[-1] != len(self.example):
            return False
        if is_noise_aligned(self.name, stored):  # they are converted as they are read
            return True
        has_same_example = _is_close(stored["example"], _summarize(self.example)) or self._is_random(self._example)
        return has_same_example and all(self.reproduces(*each) for each in first_rows)

    def reproduces(self, frame: Tracks, stored_sample: Floats) -> bool:
        return _is_close(stored_sample, self.sample(frame, 1)) or self._is_random(frame)

    def _is_random(self, frame: Tracks) -> bool:
        if not self._sampled.declared.file:
            return False
        first = self.sample(frame, 1)
        return not all(_is_close(first, self.sample(frame, 1)) for _ in range(_REPEAT_COUNT))

    def _digest_v1_definition(self) -> str:
        return self._digest_definition(read_v1_user_code(self._sampled.declared.file))

    def _digest_definition(self, user_code: str) -> str:
        definition = json.dumps([self._sampled.options, self.columns, user_code], sort_keys=True)
        return hashlib.sha256(definition.encode()).hexdigest()[:16]


def _summarize(sample: Floats) -> list[float]:
    """Twenty numbers stand for a long sample."""
    return [part.sum() for part in np.array_split(np.nan_to_num(sample), min(20, len(sample)))]


def _is_close(first: Any, second: Any) -> bool:
    """Other CPUs round a measure differently."""
    return np.allclose(first, second, rtol=1e-6, atol=1e-9, equal_nan=True)


def frame_of(condition: Condition, time: int, positions: Floats, headings: Floats, speeds: Floats) -> Tracks:
    return Run(condition, 0, np.empty((0, 2)), np.array([time]), positions[None], headings[None], speeds[None]).tracks


def _gas(condition: Condition) -> Tracks:
    draws = np.random.RandomState(0).random_sample((condition.n, 4))  # the one stream that numpy never changes
    positions = draws[:, :2] * condition.sides
    return frame_of(condition, 0, positions, (draws[:, 2] - 0.5) * 2 * np.pi, draws[:, 3] * condition.model.speed)
