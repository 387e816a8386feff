"""Headings and speeds: as the file states them, or from the motion."""

from dataclasses import replace

import numpy as np

from flockcast.errors import FlockcastError
from flockcast.geometry.box import Box
from flockcast.readers import plausibility
from flockcast.readers.hints import other_identity
from flockcast.readers.motion import Motion
from flockcast.readers.recording import Recording
from flockcast.readers.roles import STATED
from flockcast.readers.stated import AN_AXIS, directions_of, disagreement, fills_half_a_turn, is_witness, unit_of_angles
from flockcast.tracks.steps import headings_from_positions, normalize, usual_interval
from flockcast.tracks.tracks import Tracks


def with_stated_headings(recording: Recording, tracks: Tracks) -> Tracks:
    source, roles = recording.source, recording.roles
    if source == "positions":
        return tracks
    vectors = recording.take(STATED[source][: tracks.dimensions])
    if source == "angle":
        unit = recording.reading.angle_unit or ("compass" if recording.geographic else None)
        unit = unit or unit_of_angles(roles["angle"], vectors, Motion.of(replace(tracks, directions=vectors)))
        vectors, recording.angle_unit = directions_of(vectors[:, 0], unit), unit
    else:
        speeds = normalize(vectors)
    if "speed" in roles:
        speeds = recording.take(["speed"])[:, 0]
    elif source != "velocity" and "vx" in roles:
        speeds = normalize(recording.take(STATED["velocity"][: tracks.dimensions]))
    elif source != "velocity":
        speeds = np.full(len(vectors), np.nan)
    speeds *= recording.reading.scale
    return replace(tracks, directions=vectors, speeds=speeds)


def with_headings(recording: Recording, tracks: Tracks, motion: Motion) -> Tracks:
    """The stated headings if the motion bears them out, and else the motion's own."""
    if recording.source != "positions" and not recording.long.simulated:
        _judge_stated(recording, motion)
    if recording.source == "positions":
        _judge_steps(recording, tracks, motion)
        tracks = _with_steps(recording, tracks)
    tracks = replace(tracks, source=_source_in_words(recording))
    if not tracks.headed.any():
        cause = "all are missing or zero"
        if recording.source == "positions":
            cause = "nobody is seen to move over that step. If individuals are seen in turns, give a longer --clock"
        raise FlockcastError(f"no row has a heading from {tracks.source}: {cause}")
    return tracks


def _judge_stated(recording: Recording, motion: Motion) -> None:
    source, stated = recording.source, _source_in_words(recording)
    wanted = recording.reading.heading or set(STATED[source]) & set(recording.given)
    wraps = plausibility.wrapping(motion)
    recording.doubt(wraps and f"{wraps}. v_a does not need it, but distances do")
    if not is_witness(motion):
        if source != "velocity" and fills_half_a_turn(motion.tracks.directions):
            if not wanted:
                raise FlockcastError(
                    f"{stated}: it {AN_AXIS}, and the motion cannot settle it. "
                    f"If it is a heading, add --heading {source}"
                )
            recording.doubt(f"{stated}: it {AN_AXIS}")
    elif cause := disagreement(motion):
        # In a periodic box, frames that are far apart show steps that nobody took.
        if wanted or wraps or motion.tracks.box.periods or plausibility.false_identities(motion, recording.roles):
            recording.doubt(f"{stated}: it {cause}; --heading positions takes the motion instead")
        else:
            recording.long.notes.append(f"{stated}: it {cause}, so it is not used; --heading {source} insists on it")
            recording.source = "positions"


def _judge_steps(recording: Recording, tracks: Tracks, motion: Motion) -> None:
    if recording.long.simulated or tracks.unwrapped is not None:
        folded = tracks.unwrapped is None and len(motion)
        if folded and any(
            np.mean(np.abs(motion.steps[:, a]) > side / 3) > 0.05 for a, side in tracks.box.periods.items()
        ):
            recording.suspect(
                "the frames are so far apart that steps reach half the box, where their direction is lost"
            )
        return
    if recording.geographic or "id" not in recording.roles:  # a collar stays on its animal
        return
    recording.suspect(wraps := plausibility.wrapping(motion))
    if wraps or recording.start:
        return
    if doubt := plausibility.false_identities(motion, recording.roles):
        recording.suspect(doubt + other_identity(recording.long.rows, tracks))
    elif doubt := plausibility.leaping(motion, recording.roles):
        recording.doubt(doubt + other_identity(recording.long.rows, tracks))


def _with_steps(recording: Recording, tracks: Tracks) -> Tracks:
    paths = tracks
    if tracks.unwrapped is not None:
        paths = replace(tracks, positions=tracks.unwrapped, box=Box.periodic_of(None, tracks.dimensions))
    directions, speeds = headings_from_positions(paths, recording.reading.heading_step)
    if recording.start:
        speeds /= usual_interval(tracks.times)
    elif recording.fps:
        speeds *= recording.fps / (usual_interval(tracks.times) if recording.numbered else 1)
    return replace(tracks, directions=directions, speeds=speeds)


def _source_in_words(recording: Recording) -> str:
    source, roles, span = recording.source, recording.roles, recording.reading.heading_step
    if source == "positions":
        return "successive positions" if span == 1 else f"positions {span} frames apart"
    if source == "angle":
        unit = "compass degrees" if recording.angle_unit == "compass" else recording.angle_unit
        return f"the angle {roles['angle']}, in {unit}"
    return f"the {source} ({', '.join(roles[role] for role in STATED[source] if role in roles)})"
