"""What training and forecasting ask of a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from flockcast.forecast.networks.declaration import Architecture
from flockcast.forecast.outputs import Outputs
from flockcast.forecast.starts import Batch, Starts
from flockcast.geometry.box import minimum_image

PARTICLES_A_PASS = 8000


class Estimate(NamedTuple):
    mean: Tensor  # (B, outputs)
    spread: Tensor  # (B, outputs): the expected size of the error, up to a factor for each output
    particles: Tensor | None  # (B, particle_times, N, 4), as in `Batch`
    scatter: Tensor | None = None  # (B, particle_times, N): as `spread`, for each position


class Network[ItsBatch: Batch](nn.Module, ABC):
    """It reads `outputs` out of a start. One that is `noisy` also draws `futures`, up to the step `reach`."""

    architecture: Architecture  # set by the declaration
    edge_features: ClassVar[bool]
    check_batches: ClassVar[int]  # the fewest that give a steady validation loss
    reach = 0

    def __init__(self, outputs: Outputs) -> None:
        super().__init__()
        self.outputs = outputs
        self.particle_times: list[int] = []  # at which it decodes each particle
        self.taught_times: list[int] = []  # the first of those, at which training needs the true particles

    @property
    def noisy(self) -> bool:
        return self.architecture.ensemble

    @abstractmethod
    def loss(self, batch: ItsBatch, progress: float, random: np.random.Generator | None) -> Tensor:
        """`progress` rises from 0 to 1 over the training. `random` is None on validation runs."""

    @abstractmethod
    def estimate(self, batch: ItsBatch) -> Estimate: ...

    def futures(self, batch: ItsBatch, times: list[int], members: int, seed: int) -> Tensor:
        """(B, members, times, N, 4), as in `Batch`. A start's members do not depend on the other starts."""
        raise NotImplementedError

    def fit_readout(self, training: list[Any], validation: list[Any]) -> None:
        """Fit whatever gradient descent on `loss` leaves unfitted, from lists of `Starts`."""

    def adopt_scales(self, training: list[Any]) -> None:
        """Take what is needed from the training's `Starts` before the first update."""

    def batches(self, starts: Starts) -> Iterator[Any]:
        return (starts.batch(places, self.edge_features) for places in starts.in_order(PARTICLES_A_PASS))


def true_outputs(sets: Sequence[Starts]) -> Tensor:
    return torch.cat([starts.outputs for starts in sets if starts.outputs is not None])


def particle_errors(predicted: Tensor, true: Tensor, period: float | None) -> tuple[Tensor, Tensor]:
    """Squared errors (..., N) of position, by the minimum image in a periodic square, and of velocity."""
    gap, slip = (predicted - true).split(2, dim=-1)
    return (minimum_image(gap, period) if period else gap).square().sum(-1), slip.square().sum(-1)


def mean_where(values: Tensor, known: Tensor) -> Tensor:
    """0 if none is known."""
    return (values * known).sum() / known.sum().clamp_min(1)


def tensor_bytes(tensors: dict[str, Tensor], metadata: dict[str, str]) -> bytes:
    """As a safetensors file. That refuses tensors which share memory, as tied weights do, so each is copied."""
    return safetensors.torch.save({name: tensor.contiguous().clone() for name, tensor in tensors.items()}, metadata)


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(inplace=True), nn.Linear(width, outputs))
