"""A condition, in the kernel's terms."""

from typing import NamedTuple

from flockcast.dynamics.model import Condition


class Law(NamedTuple):
    seed: int
    eta: float
    beta: float
    stride_x: float  # the top speed, in box sides a step
    stride_y: float
    forward: bool
    vectorial: bool
    power: bool
    weighted: bool
    nematic: bool
    speeds_vary: bool
    sort_every: int


def make_law(condition: Condition, noise_seed: int, uneven_start: bool, sort_every: int) -> Law:
    model, speeds_vary = condition.model, condition.beta > 0 or uneven_start
    return Law(
        seed=noise_seed,
        eta=condition.eta,
        beta=condition.beta,
        stride_x=model.speed / condition.sides[0],
        stride_y=model.speed / condition.sides[1],
        forward=model.update == "forward",
        vectorial=model.noise == "vectorial",
        power=model.speed_law == "power",
        weighted=speeds_vary and model.weights == "speed",
        nematic=model.is_nematic,
        speeds_vary=speeds_vary,
        sort_every=sort_every,
    )
