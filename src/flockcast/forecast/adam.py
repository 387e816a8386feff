"""AdamW through torch's functional interface.

The optimizer classes import torch's compiler, which takes longer than a small training does.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    """`state` holds every tensor that a checkpoint needs."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.0) -> None:
        self.parameters, self.weight_decay = list(parameters), weight_decay
        self._means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._counts = [parameter.new_zeros(()) for parameter in self.parameters]
        self.state = self._means + self._squares + self._counts

    def descend(self, loss: Tensor, rate: float) -> None:
        """One step down the gradient of `loss`, clipped to unit norm. A gradient that overflowed counts as 0."""
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True, materialize_grads=True)
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        flat = (flat / flat.norm().clamp_min(1)).nan_to_num_(0, 0, 0)
        parts = flat.split([parameter.numel() for parameter in self.parameters])
        clipped = [part.view_as(parameter) for part, parameter in zip(parts, self.parameters, strict=True)]
        with torch.no_grad():
            adamw(
                self.parameters,
                clipped,
                self._means,
                self._squares,
                [],
                self._counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
