"""A user's plain module as a network: it gets PyG batches, and is trained as the papers' networks are."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from flockcast.dynamics.model import Condition
from flockcast.errors import FlockcastError
from flockcast.forecast.networks.parts.direct import DirectNetwork
from flockcast.forecast.outputs import Outputs
from flockcast.forecast.simulated.states import RunStarts
from flockcast.forecast.starts import Batch
from flockcast.geometry.graph import build_graph
from flockcast.own_code import blaming_own_code

if TYPE_CHECKING:
    from torch_geometric.data import Data


class PygNetwork(DirectNetwork):
    def __init__(self, declared: type, outputs: Outputs, width: int) -> None:
        super().__init__(outputs)
        self.name = declared.__name__
        if not issubclass(declared, nn.Module):
            raise FlockcastError(f"{self.name} must be a subclass of torch.nn.Module")
        self.architecture = declared.architecture  # type: ignore[attr-defined]
        if self.architecture.ensemble or self.architecture.data == "recordings":
            raise FlockcastError(f"{self.name} sees one frame and draws no ensemble: leave out ensemble and data")
        with blaming_own_code(f"{self.name}(outputs, width)"):
            self.module = declared(len(outputs), width)
        with torch.no_grad():
            self.eval()(_trial_batch())  # lazy layers get their sizes
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise FlockcastError(f"{self.name} has no parameters to train")

    def forward(self, batch: Batch) -> tuple[Tensor, None]:
        data, wanted = pyg_batch(batch), (len(batch.positions), len(self.outputs))
        with blaming_own_code(f"{self.name}.forward(data)"):
            values = self.module(data)
        if (found := tuple(values.shape) if isinstance(values, Tensor) else type(values).__name__) != wanted:
            raise FlockcastError(f"{self.name}.forward must give a tensor of (graphs, outputs) = {wanted}, not {found}")
        return values, None


def pyg_batch(batch: Batch) -> "Data":
    """The starts as a loader gives them from an exported dataset, and nothing of what became of them."""
    from torch_geometric.data import Batch as PygBatch  # slow to import, and flockcast's own networks do without

    assert batch.displacements is not None
    (runs, n, _), device = batch.positions.shape, batch.positions.device
    return PygBatch(
        x=batch.headings.flatten(0, 1).clone(),  # a user's network may modify its input in place
        pos=batch.positions.flatten(0, 1).clone(),
        edge_index=torch.stack([batch.neighbours.indices, batch.neighbours.owners()]).long(),
        edge_attr=batch.displacements * batch.scales.radius,
        condition=batch.positions.new_tensor([batch.scales.features] * runs),
        batch=torch.arange(runs, device=device).repeat_interleave(n),
        ptr=torch.arange(runs + 1, device=device) * n,
    )


def _trial_batch() -> Batch:
    """Two starts of 16 particles."""
    states = torch.rand(2, 16, 3).numpy() * 3
    graphs = [build_graph(state[:, :2], state[:, 2], 3) for state in states]
    return RunStarts(Condition(16, 3, 1), graphs, device=torch.device("cpu")).batch([0, 1], edge_features=True)
