"""The one spelling of a run's key in a path.

    [variant/]N~300/L~7/eta~0.1/beta~1[/start~ordered][/after~0.3_0.2]/seed~0-49/steps~1000
    [/t~0_10_25][/every~100/measure~nematic][/rerun~1]

The path says all that there is to know about a block of runs, so no setting can make one stale.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise, takewhile

from flockcast.dynamics.model import MAX_STEPS, Condition
from flockcast.dynamics.spelling import (
    condition_of,
    key_fields,
    parse_number,
    require_spelling,
    spell_condition,
    spell_number,
)
from flockcast.errors import MAX_LISTED, FlockcastError, real_number, whole_number

MAX_KEY_SEED = 2**32 - 1  # the bits above hold the number of a rerun
MAX_SAMPLES = 10**6  # of a run
MAX_SAVED_TIMES = 10**6 + 1  # of a new run; a stored one may have up to MAX_LISTED
MAX_RAMP = 1000  # values of η
OF_FILE = "file-"  # before the digest of a start that was read from one
START_KIND = re.compile(f"random|ordered|{OF_FILE}[0-9a-f]{{12}}")
_LONGEST_NAME = 200  # file systems allow 255 bytes


@dataclass(frozen=True)
class Seeds:
    """The seeds first..last, inclusive."""

    first: int
    last: int

    @classmethod
    def parse(cls, text: object) -> "Seeds":
        match = re.fullmatch(r"\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?", str(text))
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise FlockcastError(f"seeds are one seed, such as 7, or a rising range, such as 0-49, not {text!r}")
        first, last = (whole_number("a seed", int(n or match[1]), 0, MAX_KEY_SEED) for n in match.groups())
        if last - first >= MAX_LISTED:
            raise FlockcastError(f"a range holds at most {MAX_LISTED:,} seeds, and {text} has more")
        return cls(first, last)

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}-{self.last}"

    def __iter__(self) -> Iterator[int]:
        return iter(self.range)

    def __len__(self) -> int:
        return self.last - self.first + 1

    @property
    def range(self) -> range:
        return range(self.first, self.last + 1)

    def overlaps(self, other: "Seeds") -> bool:
        return self.first <= other.last and other.first <= self.last


@dataclass(frozen=True)
class StartKey:
    """`kind` is random, ordered, or file- and a state's digest. On a ramp, the flock has since been through `after`."""

    kind: str = "random"
    after: tuple[float, ...] = ()  # values of η, each for the block's steps

    @classmethod
    def parse(cls, kind: str, after: str = "") -> "StartKey":
        if not START_KIND.fullmatch(kind):
            raise FlockcastError(f"start~ is followed by ordered, or by file- and a state's digest, not by {kind!r}")
        return cls(kind, _parse_noises(after) if after else ())

    @property
    def from_file(self) -> bool:
        return self.kind.startswith(OF_FILE)

    def __str__(self) -> str:
        kind = f"/start~{self.kind}" if self.kind != RANDOM.kind else ""
        return kind + (f"/after~{self.spelled_after}" if self.after else "")

    @property
    def spelled_after(self) -> str:
        """0.6_0.62, or 0.6to0.7by0.02 for four or more even steps."""
        parts, rest = [], [Decimal(spell_number(eta)) for eta in self.after]
        while rest:
            gaps = [later - earlier for earlier, later in pairwise(rest)]
            even = 1 + sum(1 for _ in takewhile(gaps[0].__eq__, gaps)) if gaps and gaps[0] else 1
            if even > 3:
                first, last, gap = (spell_number(float(each)) for each in (rest[0], rest[even - 1], abs(gaps[0])))
                parts.append(f"{first}to{last}by{gap}")
                del rest[:even]
            else:
                parts.append(spell_number(float(rest.pop(0))))
        return _within_a_name("_".join(parts), f"{len(self.after)} uneven values of eta on a ramp", "space them evenly")


RANDOM = StartKey()


@dataclass(frozen=True)
class Block:
    """Runs that one job simulates. `times` are the steps at which states are saved, ascending.

    The `sampled` measures are taken `every` so many steps as the runs go. Rerun r > 0 has the same starts as
    rerun 0, and fresh noise.
    """

    condition: Condition
    seeds: Seeds
    steps: int
    times: tuple[int, ...] = ()
    rerun: int = 0
    start: StartKey = RANDOM
    every: int = 0
    sampled: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.start.after and self.times[-1:] != (self.steps,):
            raise FlockcastError(f"a run on a ramp saves its last state: add t~{self.steps}")
        if bool(self.every) != bool(self.sampled):
            raise FlockcastError("every~ and measure~ go together, as in every~100/measure~nematic+rotation")
        if self.every > self.steps:
            raise FlockcastError(f"every is {self.every}, and the run has only {self.steps} steps")
        if len(self.sample_times) > MAX_SAMPLES + 1:
            fewest = math.ceil(self.steps / MAX_SAMPLES)
            raise FlockcastError(f"a run is measured at most {MAX_SAMPLES:,} times: raise every to {fewest}")

    @classmethod
    def parse(cls, path: str, max_times: int = MAX_LISTED) -> "Block":
        fields = key_fields(path, "seed", "steps")
        steps, every, rerun = (
            whole_number(name, parse_number(name, fields.get(name, "0")), 0, most)
            for name, most in (("steps", MAX_STEPS), ("every", MAX_STEPS), ("rerun", 10**6))
        )
        times = parse_times(fields["t"], steps, max_times) if "t" in fields else ()
        start = StartKey.parse(fields.get("start", RANDOM.kind), fields.get("after", ""))
        sampled = tuple(sorted(set(re.findall(r"\w+", fields.get("measure", "")))))
        block = cls(condition_of(fields), Seeds.parse(fields["seed"]), steps, times, rerun, start, every, sampled)
        require_spelling(path, str(block))
        return block

    def __str__(self) -> str:
        times = f"/t~{spell_times(self.times)}" if self.times else ""
        names = _within_a_name("+".join(self.sampled), f"{len(self.sampled)} measures", "take fewer")
        sampled = f"/every~{self.every}/measure~{names}" if self.sampled else ""
        rerun = f"/rerun~{self.rerun}" if self.rerun else ""
        runs = f"{spell_condition(self.condition)}{self.start}/seed~{self.seeds}"
        return f"{runs}/steps~{self.steps}{times}{sampled}{rerun}"

    def noise_seed(self, seed: int) -> int:
        return seed + (self.rerun << 32)

    @property
    def sample_times(self) -> range:
        return range(0, self.steps + 1, self.every) if self.every else range(0)

    @property
    def steady_samples(self) -> range:
        """The times of those in the run's second half."""
        return self.sample_times[math.ceil(self.steps / 2 / self.every) :]

    @property
    def previous(self) -> "Block | None":
        """On a ramp, the block whose last states these runs start from."""
        if not self.start.after:
            return None
        *earlier, eta = self.start.after
        return replace(self, condition=replace(self.condition, eta=eta), start=StartKey(self.start.kind, (*earlier,)))


def _within_a_name(text: str, what: str, remedy: str) -> str:
    if len(text) > _LONGEST_NAME:
        raise FlockcastError(f"{what} are too many for a folder's name: {remedy}")
    return text


def _parse_noises(text: str) -> tuple[float, ...]:
    noises: list[float] = []
    for part in text.split("_"):
        first, *others = (real_number("after~", parse_number("after", n), 0, 7) for n in re.split("to|by", part))
        last, gap = others if len(others) == 2 and others[1] else (first, 1)
        gaps = whole_number("the length of a ramp", round(min(abs(last - first) / gap, 1e9)), 0, 2 * MAX_RAMP)
        noises += [
            float(spell_number(round(first + math.copysign(gap, last - first) * i, 12))) for i in range(gaps + 1)
        ]
    return tuple(noises)


def spell_times(times: Iterable[int]) -> str:
    """0_10_25, or 0-1000by10 for four or more even steps. If that is too long, ranges are mixed in: 0_500-1000by10."""
    ordered, parts, index = sorted(set(times)), [], 0
    gaps = [later - earlier for earlier, later in pairwise(ordered)]
    is_even = len(ordered) > 3 and len(set(gaps)) == 1
    if not is_even and len(listed := "_".join(map(str, ordered[:_LONGEST_NAME]))) <= _LONGEST_NAME:
        return listed
    while index < len(ordered):
        last = index
        while last < len(gaps) and gaps[last] == gaps[index]:
            last += 1
        is_range = last - index >= 3
        parts.append(f"{ordered[index]}-{ordered[last]}by{gaps[index]}" if is_range else str(ordered[index]))
        index = last + 1 if is_range else index + 1
    return _within_a_name("_".join(parts), f"{len(ordered)} uneven times", "space them evenly")


def parse_times(text: str, steps: int, max_count: int = MAX_SAVED_TIMES) -> tuple[int, ...]:
    """Invert `spell_times`. More than `max_count` times are refused before they are listed."""
    ranges = [_parse_time_range(part, steps) for part in text.split("_")]
    if (count := sum(map(len, ranges))) > max_count:
        raise FlockcastError(f"at most {max_count:,} times are saved, and {text} has {count:,}")
    return tuple(ranges[0] if len(ranges) == 1 else sorted(set().union(*ranges)))


def _parse_time_range(text: str, steps: int) -> range:
    if match := re.fullmatch(r"(\d+)-(\d+)by([1-9]\d*)", text):
        first, last, gap = map(int, match.groups())
        return range(first, whole_number("the last time in t~", last, first, steps) + 1, gap)
    time = whole_number("each time in t~", parse_number("t", text), 0, steps)
    return range(time, time + 1)
