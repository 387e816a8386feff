"""The kinds of value in the config, and the ways in which each may be typed."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainSerializer,
    PlainValidator,
    Tag,
)

from flockcast.dynamics.model import MAX_PARTICLES, MAX_STEPS
from flockcast.dynamics.parameters import Parameter
from flockcast.dynamics.spelling import spell_number
from flockcast.pipeline.keys import Seeds, parse_times

Item = TypeVar("Item")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def key(description: str, default: Any = ..., **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def either(simulated: type[Section], recorded: type[Section], of_tracks: Callable[[dict[str, Any]], bool]) -> Any:
    """An entry is first told to be one of the two, so that a mistake is explained against that one alone."""

    def tag(entry: Any) -> str:
        is_recorded = of_tracks(entry) if isinstance(entry, dict) else isinstance(entry, recorded)
        return f"[{(recorded if is_recorded else simulated).__name__}]"

    first, second = (Annotated[section, Tag(f"[{section.__name__}]")] for section in (simulated, recorded))
    return Annotated[first | second, Discriminator(tag)]


def _spelled_times(value: Any) -> Any:
    return list(parse_times(value, MAX_STEPS)) if isinstance(value, str) and "by" in value else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):  # YAML reads yes, no, on and off so
        raise ValueError("a number is needed here")
    return value


def _exponent_read(value: Any) -> Any:
    """YAML leaves 1e5 as text."""
    return float(value) if isinstance(value, str) and re.fullmatch(r"\d+\.?\d*[eE]\+?\d\d?", value) else value


def _minutes(value: Any) -> Any:
    """YAML reads 24:00:00 as 86400, so a large number needs its unit."""
    match = re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", str(value).strip().lower())
    units = {"": 1, "m": 1, "min": 1, "minute": 1, "h": 60, "hour": 60, "d": 1440, "day": 1440}
    unit = match and (match[2].removesuffix("s") if len(match[2]) > 2 else match[2])
    if not match or unit not in units or (not unit and float(match[1]) >= 3600):
        raise ValueError("write a time with its unit, such as 90m, 24h or 7d")
    return int(float(match[1]) * units[unit])


def distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError(f"a value is repeated in {values}; write decimals with a point and thousands without a comma")
    return values


def without_nulls(entries: Any) -> Any:
    """`name: null` in an overlay removes an entry."""
    return {name: v for name, v in entries.items() if v is not None} if isinstance(entries, dict) else entries or {}


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def listed(item: Callable[[Any], Any] = lambda value: value) -> BeforeValidator:
    return BeforeValidator(lambda value: [item(each) for each in (value if isinstance(value, list) else [value])])


Whole = Annotated[int, BeforeValidator(_not_boolean), BeforeValidator(_exponent_read)]
Real = Annotated[
    float, Field(allow_inf_nan=False), BeforeValidator(_not_boolean), AfterValidator(lambda x: float(spell_number(x)))
]
Positive = Annotated[Real, Field(gt=0)]
Count = Annotated[Whole, Field(ge=1, le=MAX_PARTICLES)]
Step = Annotated[Whole, Field(ge=0, le=MAX_STEPS)]
Minutes = Annotated[int, Field(ge=1), BeforeValidator(_minutes), PlainSerializer(lambda minutes: f"{minutes}m")]
SeedRange = Annotated[Seeds, PlainValidator(Seeds.parse), PlainSerializer(str)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
OwnName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
Values = Annotated[list[Item], listed(_folded), AfterValidator(distinct)]
Times = Annotated[Values[Step], BeforeValidator(_spelled_times)]
Choice = Annotated[Item, BeforeValidator(_folded)]
Named = Annotated[dict[Name, Item], BeforeValidator(without_nulls)]
Features = Choice[Literal["paper", "standardized"]]


def typed(parameter: Parameter) -> Any:
    """The type of one value of a parameter."""
    if parameter.choices:
        return Annotated[Literal[parameter.choices], BeforeValidator(_folded)]
    lowest = Field(gt=0) if 0 < parameter.low < 1 else Field(ge=parameter.low)  # `Condition` knows the finer limits
    return Annotated[Whole if parameter.whole else Real, lowest, Field(le=parameter.high)]
