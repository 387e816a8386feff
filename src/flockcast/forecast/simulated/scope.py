"""The simulated states that a model was trained on, and whether a user's state is of their kind."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from flockcast.dynamics.model import MODEL_PARAMETERS, Condition
from flockcast.dynamics.spelling import parse_condition, spell_condition
from flockcast.errors import FlockcastError, finite_array
from flockcast.forecast.ranges import Doubts, Ranges
from flockcast.forecast.simulated.states import RunStarts
from flockcast.geometry.box import Floats
from flockcast.geometry.graph import Graph, build_graph

# In standard deviations of a uniform random start.
_REFUSED = 7  # so far out that no such start ever is
_UNUSUAL = 2.75  # beyond this, too few training and calibration runs lie for the interval to hold
_TRAITS = ("v_a", "the number of neighbours each", "the mean cosine between neighbours")


class Cell(NamedTuple):
    """Starts of one condition, at one step of their runs. Random ones, at step 0, need no `ranges`."""

    condition: Condition
    from_step: int = 0
    ranges: Ranges | None = None

    @classmethod
    def of(cls, condition: Condition, from_step: int, graphs: list[Graph]) -> "Cell":
        return cls(condition, from_step, Ranges.of(np.array(list(map(_traits, graphs)))) if from_step else None)

    def doubts(self, condition: Condition, graph: Graph) -> Doubts:
        traits = _traits(graph)
        if self.ranges is None:
            return Doubts(_why_not_random(condition, traits, _REFUSED), _why_not_random(condition, traits, _UNUSUAL))
        low, high = np.array(self.ranges)
        wider = Ranges(2 * low - high, 2 * high - low)
        return Doubts(self.ranges.why_exceeded(traits, _TRAITS, wider), self.ranges.why_exceeded(traits, _TRAITS))


@dataclass(frozen=True)
class RunScope:
    cells: list[Cell]

    @classmethod
    def parse(cls, record: dict[str, Any]) -> "RunScope":
        later = record.get("later") or [(0, None)] * len(record["conditions"])
        pairs = zip(map(parse_condition, record["conditions"]), later, strict=True)
        return cls([Cell(condition, step, ranges and Ranges(*ranges)) for condition, (step, ranges) in pairs])

    def record(self) -> dict[str, Any]:
        conditions = [spell_condition(cell.condition) for cell in self.cells]
        return {"conditions": conditions, "later": [cell[1:] for cell in self.cells]}

    def start(
        self,
        positions: ArrayLike,
        headings: ArrayLike,
        device: torch.device,
        simulated: Condition | None,
        **given: float | None,
    ) -> tuple[RunStarts, Doubts]:
        """`given` has box, eta and beta. `simulated` is the condition of the state's run, if that is known."""
        if simulated:
            given = {name: getattr(simulated, name) if value is None else value for name, value in given.items()}
        places, trained = finite_array("positions", positions, ("n", 2)), [cell.condition for cell in self.cells]
        condition = choose_condition(trained, len(places), **given)
        graph = build_graph(places, headings, condition.box, condition.model.radius)
        starts, span = RunStarts(condition, [graph], device=device), np.ptp(places, axis=0).max()
        if isinstance(
            own := among(trained, replace(condition, model=simulated.model) if simulated else condition), str
        ):
            return starts, Doubts(own)
        if span > condition.box * (1 + 1e-6):
            return starts, Doubts(f"the positions span {span:g}, more than the box's side {condition.box:g}")
        each = [cell.doubts(condition, graph) for cell in self.cells if cell.condition == own]
        return starts, min(reversed(each), key=lambda doubts: (bool(doubts.outside), bool(doubts.unusual)))

    def cells_for(self, starts: RunStarts) -> NDArray[np.bool_]:
        """(starts, cells): those in which each start would be a usual one."""
        own = among([cell.condition for cell in self.cells], starts.condition)
        usual = np.zeros((len(starts), len(self.cells)), bool)
        for place, cell in enumerate(self.cells):
            if cell.condition == own:
                usual[:, place] = [not cell.doubts(starts.condition, graph).unusual for graph in starts.graphs]
        return usual


def choose_condition(trained: list[Condition], n: int, **given: float | None) -> Condition:
    """The condition of a forecast: box, eta and beta as given, or as in all of the training."""
    values = {}
    for name, value in given.items():
        seen = sorted({getattr(condition, name) for condition in trained})
        if value is None and len(seen) > 1:
            raise FlockcastError(f"this model was trained on {name} = {seen[0]:g} to {seen[-1]:g}: say which {name}")
        values[name] = seen[0] if value is None else value
    return Condition(n, model=trained[0].model, **values)


def among(trained: list[Condition], condition: Condition) -> Condition | str:
    """The trained condition that this one is, or else why it is none of them."""
    matching = [each for each in trained if each.model == condition.model]
    if not matching:
        name = next(
            name for name in MODEL_PARAMETERS if getattr(trained[0].model, name) != getattr(condition.model, name)
        )
        expected, actual = getattr(trained[0].model, name), getattr(condition.model, name)
        return f"it was trained on {name} = {expected}, and this state has {name} = {actual}"
    for name, label in (("n", "N"), ("box", "L"), ("eta", "eta"), ("beta", "beta")):
        seen, value = sorted({getattr(each, name) for each in matching}), getattr(condition, name)
        matching = [each for each in matching if math.isclose(getattr(each, name), value, rel_tol=1e-6)]
        if not matching:
            values = ", ".join(f"{each:.7g}" for each in seen)
            return f"it was trained on {label} = {values}, and this state has {label} = {value:.7g}"
    return matching[0]


def _traits(graph: Graph) -> Floats:
    directions, (senders, receivers) = np.exp(1j * graph.headings), graph.edge_index()
    cosines = np.vdot(directions[senders], directions[receivers]).real
    return np.array([abs(directions.mean()), len(senders) / len(directions), cosines / max(1, len(senders))])


def _why_not_random(condition: Condition, traits: Floats, deviations: float) -> str | None:
    (order, neighbours, cosine), n, box = traits, condition.n, condition.box
    trained_on = "it was trained on uniform random starts, and"
    if order * math.sqrt(2 * n) > deviations:
        return f"{trained_on} this flock is already ordered (v_a = {order:.2f})"
    pairs, chance = neighbours * n / 2, math.pi * (condition.model.radius / box) ** 2
    expected = chance * n * (n - 1) / 2
    if box >= 2 * condition.model.radius and abs(pairs - expected) > deviations * (math.sqrt(expected) + 1):
        return f"{trained_on} these particles have {neighbours:.1f} neighbours each, not {2 * expected / n:.1f}"
    if cosine * pairs > deviations * (math.sqrt(pairs / 2) + chance * n):
        return f"{trained_on} neighbours here are already aligned (mean cosine {cosine:.2f})"
    return None
