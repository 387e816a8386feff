"""Training with early stopping and checkpoints. It never sees a test run."""

import copy
import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open

from flockcast.errors import FlockcastError
from flockcast.forecast.adam import Adam
from flockcast.forecast.network import Network, tensor_bytes
from flockcast.forecast.starts import Starts
from flockcast.machine import progress_bar
from flockcast.storage.files import atomic

_CHECKS = 20
_PATIENCE = 10  # checks without a better validation loss
_WARM_UP = 0.03


@dataclass(frozen=True)
class Schedule:
    updates: int
    batch_particles: int
    learning_rate: float
    seed: int


@dataclass(frozen=True)
class Checkpoint:
    """Where to keep progress. A file with another `identity` belongs to another training and is ignored."""

    path: Path
    identity: str


def train(
    network: Network,
    training: list[Starts],
    validation: list[Starts],
    schedule: Schedule,
    checkpoint: Checkpoint | None = None,
) -> list[dict[str, float]]:
    """Fit `network`, keep the weights that did best on `validation`, and return the learning curve.

    Each update draws its randomness from its own number, so a resumed training ends with the same bits.
    """
    network.to(training[0].device).adopt_scales(training)
    optimizer = Adam((parameter for parameter in network.parameters() if parameter.requires_grad), weight_decay=0.01)
    best = copy.deepcopy(network.state_dict())
    tensors = [*network.state_dict().values(), *best.values(), *optimizer.state]
    curve = _resume(checkpoint, tensors) if checkpoint else []
    checks = min(_CHECKS, max(4, schedule.updates // 25))
    check_at = sorted({math.ceil(schedule.updates * (check + 1) / checks) for check in range(checks)})
    with progress_bar("train", schedule.updates, "update") as bar:
        done = int(curve[-1]["update"]) if curve else 0
        bar.update(done)
        while done < schedule.updates and _checks_since_best(curve) < _PATIENCE:
            for update in range(done, check_at[len(curve)]):
                _descend(network, training, optimizer, schedule, update)
                bar.update()
            done = check_at[len(curve)]
            on_training, on_validation = (_mean_loss(network, sets, schedule) for sets in (training, validation))
            curve.append({"update": done, "training": on_training, "validation": on_validation})
            if _checks_since_best(curve) == 0:
                for name, values in network.state_dict().items():
                    best[name].copy_(values)
            if checkpoint:
                _save(checkpoint, tensors, curve)
    if not any(math.isfinite(point["validation"]) for point in curve):
        raise FlockcastError("the training diverged: lower its learning_rate")
    network.load_state_dict(best)
    network.fit_readout(training, validation)
    return curve


def _descend(network: Network, training: list[Starts], optimizer: Adam, schedule: Schedule, update: int) -> None:
    random, progress = np.random.default_rng([schedule.seed, update]), update / schedule.updates
    sizes = np.array([len(starts) for starts in training])
    shares = (sizes // np.gcd.reduce(sizes)).cumsum()
    starts = training[np.searchsorted(shares, random.integers(shares[-1]), "right")]
    size = min(len(starts), max(1, schedule.batch_particles // starts.scales.n))
    batch = starts.batch(random.choice(len(starts), size, replace=False).tolist(), network.edge_features)
    rate = min(1, (update + 1) / (_WARM_UP * schedule.updates)) * (1 + math.cos(math.pi * progress)) / 2
    with _training_mode(network, starts.device, int(random.spawn(1)[0].integers(2**63))):
        optimizer.descend(network.loss(batch, progress, random), schedule.learning_rate * rate)


@contextmanager
def _training_mode(network: Network, device: torch.device, seed: int) -> Iterator[None]:
    """Dropout and batch norms act only within an update, and torch's own random state is left as it was."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        network.train()
        try:
            yield
        finally:
            network.eval()


@torch.no_grad()
def _mean_loss(network: Network, sets: list[Starts], schedule: Schedule) -> float:
    """Over the same evenly spaced batches at every check, few enough not to outweigh the training."""
    batches = [(starts, runs) for starts in sets for runs in starts.in_order(schedule.batch_particles)]
    count = min(len(batches), max(network.check_batches, schedule.updates // (2 * _CHECKS)))
    chosen = [batches[place * len(batches) // count] for place in range(count)]
    losses = [float(network.loss(e.batch(runs, network.edge_features), 1.0, None)) for e, runs in chosen]
    return float(np.average(losses, weights=[len(runs) for _, runs in chosen]))


def _checks_since_best(curve: list[dict[str, float]]) -> int:
    losses = np.nan_to_num([point["validation"] for point in curve], nan=np.inf)
    return len(curve) - 1 - int(losses.argmin()) if curve else 0


def _save(checkpoint: Checkpoint, tensors: list[torch.Tensor], curve: list[dict[str, float]]) -> None:
    metadata = {"identity": checkpoint.identity, "curve": json.dumps(curve)}
    metadata["checksum"] = _compute_checksum(tensors, metadata["curve"])
    with atomic(checkpoint.path) as partial:
        partial.write_bytes(tensor_bytes({str(index): tensor for index, tensor in enumerate(tensors)}, metadata))


@torch.no_grad()
def _resume(checkpoint: Checkpoint, tensors: list[torch.Tensor]) -> list[dict[str, float]]:
    """Load `tensors` and return the learning curve. If the file is absent, foreign or damaged, change nothing."""
    try:
        with safe_open(checkpoint.path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("identity") != checkpoint.identity:
                return []
            stored = [file.get_tensor(str(index)) for index in range(len(tensors))]
    except (FileNotFoundError, SafetensorError):
        return []
    if metadata.get("checksum") != _compute_checksum(stored, metadata.get("curve", "")):
        return []
    for tensor, values in zip(tensors, stored, strict=True):
        tensor.copy_(values)
    return json.loads(metadata["curve"])


def _compute_checksum(tensors: list[torch.Tensor], curve: str) -> str:
    content = tensor_bytes({str(index): tensor for index, tensor in enumerate(tensors)}, {"curve": curve})
    return hashlib.sha256(content).hexdigest()
