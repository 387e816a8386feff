"""The parameters of the Vicsek model, each declared here and nowhere else. docs/model.md has the equations."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from flockcast.dynamics.parameters import check_parameters, parameter, parameters_of
from flockcast.errors import FlockcastError, instance, real_number
from flockcast.geometry.box import MAX_SIDE, Box

MAX_PARTICLES = 10**9
MAX_STEPS = 10**9
MAX_NEAREST = 64  # the work grows as the square of their number


@dataclass(frozen=True)
class Model:
    """The variant of the model. The defaults are the papers'; docs/model.md has the equations."""

    speed: float = parameter(
        "top speed",
        0.03,
        symbol=r"v_\mathrm{max}",
        description="Particles have this top speed, in lengths a step.",
        low=1e-6,
        high=1e6,
    )
    radius: float = parameter(
        "interaction radius",
        1.0,
        symbol="R",
        description="A particle aligns with all that are closer than this.",
        low=1e-6,
        high=1e6,
    )
    update: Literal["backward", "forward"] = parameter(
        "update",
        "backward",
        description="Particles move with their velocity from before they align (`backward`), or after (`forward`).",
    )
    noise: Literal["angular", "vectorial"] = parameter(
        "noise type",
        "angular",
        description="The noise is a random turn (`angular`), or a random vector added to the neighbours' mean.",
    )
    speed_law: Literal["exponential", "power"] = parameter(
        "speed law",
        "exponential",
        description="At the local order φ, the speed is exp(β(φ − 1)) of the top speed, or φ^β of it (`power`).",
    )
    weights: Literal["speed", "unit"] = parameter(
        "weights",
        "speed",
        description="A neighbour's heading counts in proportion to its speed, or all count alike (`unit`).",
    )
    neighbours: int = parameter(
        "nearest neighbours",
        0,
        symbol="n_c",
        description=f"Align with so many nearest others, up to {MAX_NEAREST}, however far. 0 uses the radius.",
        high=MAX_NEAREST,
    )
    alignment: Literal["polar", "nematic"] = parameter(
        "alignment",
        "polar",
        description="Align with a neighbour's heading (`polar`), or with the nearer end of its axis, as rods do.",
    )

    def __post_init__(self) -> None:
        check_parameters(self, MODEL_PARAMETERS)
        if self.neighbours and self.radius != Model.radius:  # else one run would have many keys
            raise FlockcastError(f"radius has no effect with neighbours = {self.neighbours}: leave one of them out")

    @property
    def is_nematic(self) -> bool:
        """Whether its order parameter is the nematic order S, and not v_a."""
        return self.alignment == "nematic"


MODEL_PARAMETERS = parameters_of(Model)
PAPERS_MODEL = Model()


@dataclass(frozen=True)
class Condition:
    """All that defines a run except its seed: N particles in a periodic box, with noise η and β.

    `box` is the side L of a square, or (L, Ly) for a rectangle. Two equal sides become one number.
    """

    n: int = parameter(
        "particles", key="N", symbol="N", description="The box holds so many particles.", low=1, high=MAX_PARTICLES
    )
    box: Any = parameter(  # noqa: RUF009
        "box side", key="L", symbol="L", description="The periodic box is this long, along x.", low=1e-9, high=1e12
    )
    eta: float = parameter(
        "noise",
        symbol=r"\eta",
        description="The noise η is from 0 to 2π. An angular noise turns a heading by up to η/2 either way.",
        high=6.2832,  # 2π, as people round it
    )
    beta: float = parameter(
        "speed exponent",
        0.0,
        symbol=r"\beta",
        description="β, from 0 to 50, says how strongly local disorder slows a particle. At 0, none slows.",
        high=50,
    )
    model: Model = PAPERS_MODEL

    def __post_init__(self) -> None:
        model = instance("model", self.model, Model)
        given = self.box.tolist() if isinstance(self.box, np.ndarray) else self.box
        sides = given if isinstance(given, tuple | list) else (given, given)
        if len(sides) != 2:
            raise FlockcastError(f"box is one side, or two as in (256, 32), not {self.box!r:.80}")
        # Beyond these, a radius or a step cannot be told apart in 32-bit positions.
        limits = model.speed / 1000, min(math.inf if model.neighbours else MAX_SIDE * model.radius, 1e6 * model.speed)
        along_x, along_y = real_number("L (box)", sides[0], *limits), real_number("Ly (box)", sides[1], *limits)
        object.__setattr__(self, "box", along_x if along_x == along_y else (along_x, along_y))
        check_parameters(self, _PLAIN_PARAMETERS)

    @classmethod
    def of(cls, numbers: Mapping[str, Any], model: Model) -> "Condition":
        """From values by their keys. Without an Ly, the box is a square."""
        along_y = numbers["L"] if numbers.get("Ly") is None else numbers["Ly"]
        plain = {each.field: numbers[key] for key, each in _PLAIN_PARAMETERS.items()}
        return cls(**plain, box=(numbers["L"], along_y), model=model)

    @property
    def numbers(self) -> dict[str, Any]:
        """The values by their keys."""
        sides = dict(zip(("L", "Ly"), self.sides, strict=True))
        return {key: sides.get(key) or getattr(self, each.field) for key, each in CONDITION_PARAMETERS.items()}

    @property
    def square(self) -> bool:
        return not isinstance(self.box, tuple)

    @property
    def sides(self) -> tuple[float, float]:
        return (self.box, self.box) if self.square else self.box

    @property
    def space(self) -> Box:
        return Box.periodic_of(self.sides)

    @property
    def density(self) -> float:
        return self.n / math.prod(self.sides)

    @property
    def within_radius(self) -> float:
        """The particles around one in a uniform flock."""
        return min(self.n, math.pi * self.model.radius**2 * self.density)

    @property
    def neighbours(self) -> float:
        """How many others a particle of a uniform flock aligns with."""
        return min(self.n - 1, self.model.neighbours) if self.model.neighbours else self.within_radius

    @property
    def step_nanoseconds(self) -> float:
        """A particle's, on a quick core. An ordered flock has about three times as many within the radius."""
        count = self.neighbours
        return 30 + 4 * count + 0.1 * count**2 if self.model.neighbours else 8 + 0.2 * 3 * count

    @property
    def max_unwrap_interval(self) -> int:
        """The most steps in which no particle can go half the box, so that the minimum image gives its displacement."""
        return math.ceil(min(self.sides) / 2 / self.model.speed) - 1

    def compute_speed(self, local_order: float) -> float:
        """Return a particle's speed at the local order φ in [0, 1], in lengths a step."""
        is_power_law = self.model.speed_law == "power"
        return self.model.speed * (local_order**self.beta if is_power_law else math.exp(self.beta * (local_order - 1)))

    def require_forecastable(self) -> None:
        if not self.square:
            raise FlockcastError(f"graphs and forecasts need a square box, not {self.space}: leave out Ly")
        if self.model.neighbours or self.model.alignment != "polar":
            raise FlockcastError(
                "graphs and forecasts need polar alignment within a radius: leave out neighbours and alignment"
            )


_FIELDS = parameters_of(Condition)
_PLAIN_PARAMETERS = {key: each for key, each in _FIELDS.items() if each.field != "box"}
_LY = replace(
    _FIELDS["L"],
    key="Ly",
    meaning="box side along y",
    symbol="L_y",
    description="The box is this long along y. By default it is a square.",
)
CONDITION_PARAMETERS = {"N": _FIELDS["N"], "L": _FIELDS["L"], "Ly": _LY} | _PLAIN_PARAMETERS
PARAMETERS = CONDITION_PARAMETERS | MODEL_PARAMETERS
