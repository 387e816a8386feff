"""A trained forecaster with what it was trained on, and its forecasts for a user's own flock."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray

from flockcast.dynamics.spelling import parse_condition
from flockcast.errors import FlockcastError
from flockcast.forecast.calibration import Widths
from flockcast.forecast.forecaster import Forecaster
from flockcast.forecast.network import Network
from flockcast.forecast.outputs import Outputs
from flockcast.forecast.ranges import Doubts
from flockcast.forecast.recorded.footage import Footage
from flockcast.forecast.recorded.scope import RecordingScope
from flockcast.forecast.result import Forecast
from flockcast.forecast.simulated.scope import RunScope
from flockcast.forecast.starts import Starts
from flockcast.forecast.targets import Bounds
from flockcast.geometry.box import Box, Floats
from flockcast.tracks.steps import usual_interval
from flockcast.tracks.tracks import HasTracks, Tracks, frame_at, tracks_of


class Prediction(NamedTuple):
    values: dict[str, Floats]  # `predicted`, `lower` and `upper`, each (starts, outputs)
    particles: NDArray[np.float32]  # (starts, particle_times, N, 4)
    radii: Floats  # (starts, particle_times, N)


@dataclass(frozen=True, repr=False)
class TrainedModel:
    """What `load_model` gives. `settings` records the network and its training, and `curve` is the learning curve."""

    forecaster: Forecaster
    scope: RunScope | RecordingScope
    widths: Widths
    bounds: list[Bounds]  # of each output
    settings: dict[str, Any]
    curve: list[dict[str, float]]

    def __repr__(self) -> str:
        outputs = self.forecaster.outputs
        targets = [*dict.fromkeys(target for target, _ in outputs)] + ["positions"] * bool(self.network.particle_times)
        times = sorted({t for _, t in outputs} | {*self.network.particle_times})
        of = "recordings" if isinstance(self.scope, RecordingScope) else "runs"
        return f"<TrainedModel of {of}: {', '.join(targets)} at t = {', '.join(map(str, times))}>"

    @property
    def network(self) -> Network:
        return self.forecaster.network

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def forecast(
        self,
        positions: ArrayLike | HasTracks,
        headings: ArrayLike | None = None,
        *,
        frame: float | None = None,
        box: float | None = None,
        eta: float | None = None,
        beta: float | None = None,
        extrapolate: bool = False,
    ) -> Forecast:
        """Forecast from a frame of a `Run` or `Tracks`, or from a simulated state as arrays.

        A start unlike those of the training is refused unless `extrapolate` is set, and then has no interval. Nor has
        one that is of their kind, but rare.

        Args:
            positions: a `Run` or `Tracks`; or (n, 2) positions in the box [0, L)², with (n,) `headings` in radians.
            frame: one of `tracks.times`. By default it is the last for a model of recordings, and else the first.
            box, eta, beta: by default a run's own. For other starts, they are needed only by a model that was trained
                on several values of them.
        """
        given, interval = {"box": box, "eta": eta, "beta": beta}, 1.0
        starts: Starts
        if isinstance(self.scope, RecordingScope):
            if headings is not None or any(value is not None for value in given.values()):
                raise FlockcastError(
                    "this model learned from recordings: give it Tracks, and no headings, box, eta or beta"
                )
            past = _up_to(tracks_of(positions), frame, -1)  # type: ignore[arg-type]
            starts, doubts = self.scope.start(past, self.forecaster.targets.values(), self.device)
            start, interval = (
                replace(starts.states([0]), times=past.times[-1:], names=past.names),
                starts.footage.interval,
            )
        elif headings is None:
            source = tracks_of(positions)  # type: ignore[arg-type]
            state, times = _simulated_state(source, frame, self.scope), source.times
            interval = usual_interval(times) if (times % 1).any() or state.units.times == "seconds" else 1
            given["box"] = state.box.periods.get(0) if box is None else box
            key = source.law.key if source.law else source.condition_key
            simulated = parse_condition(key) if key else None
            starts, doubts = self.scope.start(state.positions, state[0].headings, self.device, simulated, **given)
            start = replace(
                starts.states([0]),
                times=state.times,
                identities=state.identities,
                names=state.names,
                source=state.source,
            )
        else:
            starts, doubts = self.scope.start(positions, headings, self.device, None, **given)  # type: ignore[arg-type]
            start = starts.states([0])
        if doubts.outside and not extrapolate:
            raise FlockcastError(
                f"this state is outside the model's scope: {doubts.outside}. To forecast anyway, set extrapolate."
            )
        return self._forecast(starts, doubts, start, interval)

    def predict(self, starts: Starts) -> Prediction:
        mean, spread, particles, scatter = self.forecaster.estimate(starts)
        usual = self.scope.cells_for(starts)  # type: ignore[arg-type]
        reach = spread * np.fmax.reduce(np.where(usual[..., None], self.widths.numbers, np.nan), axis=1)
        low, high = np.reshape(self.bounds, (-1, 2)).T
        reach[(mean - reach > high) | (mean + reach < low)] = np.nan  # clipping would leave an interval of width 0
        values = {"predicted": mean, "lower": mean - reach, "upper": mean + reach}
        discs = self.widths.discs[:, None] if len(self.widths.discs) else np.nan
        radii = np.where(usual.max(axis=1)[:, None, None], scatter * discs, np.nan)
        return Prediction({name: rows.clip(low, high) for name, rows in values.items()}, particles, radii)

    def _forecast(self, starts: Starts, doubts: Doubts, start: Tracks, interval: float) -> Forecast:
        values, particles, radii = self.predict(starts)
        if doubts.outside:
            values["lower"][:] = values["upper"][:] = radii[:] = np.nan
        table = pd.DataFrame(self.forecaster.outputs, columns=["target", "t"])
        positions, velocities = starts.placed([0], particles)

        def draw(times: list[int]) -> Tracks:
            return starts.as_tracks([0], self.forecaster.futures(starts, range(1), times))

        return Forecast(
            table.assign(**{name: rows[0] for name, rows in values.items()}),
            doubts.outside or doubts.unusual or _why_none(self.forecaster.outputs, values["lower"][0]),
            start,
            np.array(self.network.particle_times, np.int64),
            start.box.wrap(positions[0]),
            velocities[0],
            radii[0],
            interval,
            getattr(self.scope, "span", None),
            draw if self.network.noisy else None,
        )


def _why_none(outputs: Outputs, lower: Floats) -> str | None:
    lacking = [f"{target} at t = {t}" for (target, t), end in zip(outputs, lower, strict=True) if np.isnan(end)]
    cause = "the validation was too short to size one, or held no such values"
    return f"for {', '.join(lacking)}, {cause}" if lacking else None


def _up_to(tracks: Tracks, frame: float | None, default: int) -> Tracks:
    """The frames up to that at this time."""
    if not len(tracks):
        raise FlockcastError("there is no frame to start from")
    return tracks[: frame_at(tracks, tracks.times[default] if frame is None else frame, "frame") + 1]


def _simulated_state(tracks: Tracks, frame: float | None, scope: RunScope) -> Tracks:
    """The step to the next frame is a particle's present velocity under the backward update; else it is the future."""
    box = tracks.box
    if box.dimensions > 2 or (box.periods and box != Box.periodic_of(box.sides[0])):
        raise FlockcastError(f"this model is for a plane, square, periodic box, and this is {box}")
    if tracks.units.speed and scope.cells[0].condition.model.update == "forward":
        footage = Footage.of({"": tracks}, 1)
        tracks = replace(footage.seen, times=footage.times, names=tracks.names)
    return _up_to(tracks.where(np.isfinite((tracks.positions + tracks.directions).sum(axis=1))), frame, 0)[-1:]
