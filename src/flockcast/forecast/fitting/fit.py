"""From tracks to a `Fit`, with the checks of whether it can be believed."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from flockcast.dynamics.model import MODEL_PARAMETERS, Model
from flockcast.errors import MAX_MAGNITUDE, FlockcastError, whole_number
from flockcast.forecast.fitting.blocks import Estimate, Part, split
from flockcast.forecast.fitting.doubts import doubt_of_speeds, doubts_of_frames, misfit
from flockcast.forecast.fitting.neighbourhoods import Foretold, Neighbourhoods, Rule
from flockcast.forecast.fitting.noise import Noise, equivalent_eta, fit_noise
from flockcast.forecast.fitting.partial import fit_partial, share_explained
from flockcast.forecast.fitting.result import Fit, Likelihoods
from flockcast.forecast.fitting.search import Candidate, losses_of, most_likely
from flockcast.forecast.fitting.speeds import Speeds, fit_speeds
from flockcast.forecast.fitting.turns import ROUNDING, sample_turns
from flockcast.machine import map_threads, thread_count
from flockcast.tracks.tracks import HasTracks, Tracks, tracks_of

_FOLDS = 8  # that each give an η of their own


def fit_model(tracks: HasTracks, *, step: int = 1, threads: int | None = None) -> Fit:
    """Estimate the Vicsek model's parameters, with errors, and say how much of the turning it explains.

    The `Fit` prints as a report. Each of its `doubts` is also a warning.

    Args:
        tracks: plane `Tracks`, or a `Run` that was saved at successive steps.
        step: the frames that make one step of the model. Above 1, headings are taken from the positions.
        threads: by default all cores, of which a fit uses two.

    >>> from flockcast import Model, simulate
    >>> fit = fit_model(simulate(n=200, box=10, eta=1.5, steps=50, save_at=range(51), model=Model(radius=0.8)))
    >>> round(fit.eta, 2), round(fit.model.radius, 2)
    (1.5, 0.8)
    """
    fit = fit_quietly(tracks_of(tracks), step, threads)
    for doubt in fit.doubts:
        warnings.warn(doubt, stacklevel=2)
    return fit


def fit_quietly(tracks: Tracks, step: int, threads: int | None = None) -> Fit:
    if tracks.dimensions != 2:
        raise FlockcastError(
            "the model is one of a plane, and these tracks are in 3D. To fit their projection, "
            "name the columns x and y without z"
        )
    if whole_number("step", step, 1, 10**6) > 1 and tracks.law:
        raise FlockcastError("a run's steps are the model's own: leave out step")
    if ((np.abs(tracks.positions) > MAX_MAGNITUDE) & np.isfinite(tracks.positions)).any():
        raise FlockcastError(f"a coordinate is beyond the limit of ±{MAX_MAGNITUDE:g}: use NaN for a missing position")
    turns = sample_turns(tracks, int(step))
    around, (fitted, held_out) = Neighbourhoods(turns), split(len(turns))
    candidates = map_threads(partial(most_likely, around, fitted), (False, True), min(2, thread_count(threads)))
    best, foretold, likelihoods, explained, aligns, doubt_of_neighbours = _judge(around, fitted, held_out, candidates)

    doubt_of_noise, follows = misfit(foretold, best.noise, turns.angles[fitted.turns], fitted)
    if doubt_of_noise:
        noise = best.noise if follows else fit_noise(foretold, vectorial=False)
        best = replace(best, noise=noise, unsettled=(*best.unsettled, "noise"))
    elif aligns and "noise" in best.unsettled:
        doubt_of_noise = "Angular and vectorial noise fit about equally well, and η differs between the two."
    eta = _eta_of_edges(foretold, fitted, best.noise) if follows else _eta_of_scatter(foretold, fitted)
    speeds = fit_speeds(around, fitted, best if aligns else None)
    # What the tracking alone can do: unseen individuals lower a count, and an error of position shifts a radius.
    slack = turns.unseen * best.size if best.rule.nearest else best.noise.excess_blur * turns.usual_speed
    size_error = float(np.hypot(best.error, slack))
    model, assumed = _model(best, speeds)
    doubts = [*doubts_of_frames(tracks, turns, step), doubt_of_neighbours, doubt_of_noise]
    doubts += [doubt_of_speeds(speeds)] if aligns else []
    return Fit(
        *eta,
        beta=max(speeds.beta.value, 0.0),
        beta_error=speeds.beta.error,
        model=model,
        speed_error=speeds.top.error,
        radius_error=np.nan if best.rule.nearest else size_error,
        neighbours_error=size_error if best.rule.nearest else np.nan,
        explained=explained.value,
        explained_error=explained.error,
        likelihoods=likelihoods,
        partial=None if follows and aligns else fit_partial(around, fitted, held_out),
        assumed=assumed,
        doubts=tuple(filter(None, doubts)),
        turns=len(turns),
    )


class _Verdict(NamedTuple):
    best: Candidate
    foretold: Foretold  # of the turns that were fitted to
    likelihoods: Likelihoods
    explained: Estimate
    aligns: bool  # whether neighbours foretell anything
    doubt: str | None


def _judge(around: Neighbourhoods, fitted: Part, held_out: Part, candidates: list[Candidate]) -> _Verdict:
    """Between metric neighbours, topological ones and none, by the held-out turns."""
    angles = around.turns.angles
    straight = Foretold(angles.astype(np.float32)[:, None], np.ones((len(angles), 1), np.float32))
    noises = [*(each.noise for each in candidates), fit_noise(straight.of(fitted.turns), vectorial=False)]
    foretold = [*(each.foretell(around, held_out) for each in candidates), straight.of(held_out.turns)]
    scores = [noise.log_densities(each).ravel() for noise, each in zip(noises, foretold, strict=True)]
    likelihoods = Likelihoods(*(float(each.mean(dtype=float) + np.log(2 * np.pi)) for each in scores))

    winner = int(likelihoods.topological > likelihoods.metric)
    best, doubt = candidates[winner], None
    explained = share_explained(held_out, angles[held_out.turns], foretold[winner].misses.ravel())
    gain = held_out.mean(scores[winner] - scores[2])
    if not (gain.clear and gain.value * len(held_out.turns) > 3 and explained.value > 0):
        rule, radius = Rule(False, around.turns.updates[0]), around.sizes(nearest=False)[0]
        alone = Candidate(rule, radius, noises[2], unsettled=(*Rule._fields, "noise"))
        doubt = (
            "Neighbours foretell the turns no better than going straight on does, so η is that of individuals who "
            "heed nobody. Either nobody takes up its neighbours' heading within one step, or the noise hides it."
        )
        return _Verdict(alone, straight.of(fitted.turns), likelihoods, explained, False, doubt)
    if best.largest:
        best = replace(best, error=np.inf)
        doubt = (
            f"The {'number of neighbours' if best.rule.nearest else 'radius'} may be any from about {best.size:.3g} "
            "up: the largest that was tried fits as well."
        )
    elif not held_out.mean(scores[winner] - scores[1 - winner]).clear:
        doubt = "The held-out turns do not clearly tell metric from topological neighbours."
    return _Verdict(best, best.foretell(around, fitted), likelihoods, explained, True, doubt)


def _eta_of_edges(foretold: Foretold, part: Part, noise: Noise) -> Estimate:
    """The error is from fits to a few stretches each, and from the blur, whose true shape is not known."""
    folds = np.array_split(np.arange(len(part.turns)), _FOLDS)
    etas = np.array([fit_noise(foretold.of(fold), noise.vectorial, noise).eta for fold in folds])
    scatter = np.sqrt(np.mean((etas - noise.eta) ** 2) / (_FOLDS - 1))
    return Estimate(
        noise.eta,
        float(np.linalg.norm([scatter, noise.blur**2 / noise.eta, noise.edge_width / 30, noise.least_blur, ROUNDING])),
    )


def _eta_of_scatter(foretold: Foretold, part: Part) -> Estimate:
    loss = part.mean(losses_of(foretold.misses.ravel()))
    low, eta, high = (equivalent_eta(1 - loss.value - sign * loss.error) for sign in (-1, 0, 1))
    return Estimate(eta, (high - low) / 2 + ROUNDING)


def _model(best: Candidate, speeds: Speeds) -> tuple[Model, tuple[str, ...]]:
    """With the settings that the tracks leave open. Those that matter only if speeds vary are then the defaults."""
    lengths: dict[str, Any] = {"speed": speeds.top.value} | ({} if best.rule.nearest else {"radius": best.size})
    for name, value in lengths.items():
        limits = MODEL_PARAMETERS[name].low, MODEL_PARAMETERS[name].high
        lengths[name] = float(np.clip(value, *limits))
        if lengths[name] != value and (name == "speed" or np.isfinite(best.error)):
            raise FlockcastError(
                f"the {name} is {value:.3g}, and a model's must be from {limits[0]:g} to {limits[1]:g}: "
                "read the tracks in another unit of length, with scale"
            )
    varies = speeds.beta.clear
    assumed = {*best.unsettled, *([] if varies else ["weights"]), *([] if varies and speeds.settled else ["speed_law"])}
    settings: dict[str, Any] = {
        "neighbours": int(best.size) if best.rule.nearest else 0,
        "update": best.rule.update,
        "alignment": best.rule.alignment,
        "noise": "vectorial" if best.noise.vectorial else "angular",
        "speed_law": speeds.law,
        "weights": best.rule.weights if varies else Model.weights,
    }
    return Model(**settings | lengths), tuple(name for name in MODEL_PARAMETERS if name in assumed)
