"""The measures by name. Each is the attribute of its name in the module of its name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from flockcast.errors import FlockcastError, did_you_mean
from flockcast.measures.declaration import Measure
from flockcast.own_code import Declared

# A measure's module imports numba or scipy only within its function, since the workflow's planner reads it.
BUILT_IN = (
    "va",
    "k",
    "k_standardized",
    "contacts",
    "rotation",
    "nematic",
    "nearest_neighbour",
    "spread",
    "speed",
    "correlation",
    "pair_distribution",
    "number_fluctuations",
    "band_profile",
    "msd",
    "va_histogram",
)


@dataclass(frozen=True)
class Configured:
    """A measure with its options, as the planner hands it to a job."""

    declared: Declared
    options: dict[str, Any]

    def load(self) -> Measure:
        """With those options as its defaults."""
        measure = self.declared.load(Measure)
        return replace(measure, function=partial(measure.function, **self.options))


def digest_user_measures(measures: Iterable[Configured]) -> str:
    return " ".join(f"{each.declared.name}:{each.declared.digest_user_code()}" for each in measures)


def declared_measure(name: str, own: Mapping[str, str]) -> Declared:
    """`own` has the file of each measure of the user's."""
    if name in own:
        return Declared(name, file=own[name])
    folded, known = name.strip().lower(), [*BUILT_IN, *own]
    if folded not in BUILT_IN:
        hint = did_you_mean(folded, known) or f"there are {', '.join(known)}"
        raise FlockcastError(f"there is no measure {name}; {hint}")
    return Declared(folded, module=f"flockcast.measures.{folded}")


def find_measure(wanted: str | Measure) -> Measure:
    if not isinstance(wanted, str | Measure):
        raise FlockcastError(f"a measure is a name, or a function under @flockcast.measure(...), not {wanted!r:.80}")
    return declared_measure(wanted, {}).load(Measure) if isinstance(wanted, str) else wanted


def default_measures(contact_radius: float | None) -> list[str]:
    """Of recorded tracks."""
    return ["va", "k"] if contact_radius is None else ["va", "k", "contacts"]
