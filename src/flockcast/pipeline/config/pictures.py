"""Snapshots and movies in the config."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from flockcast.pipeline.config.grids import OneCondition
from flockcast.pipeline.config.recordings import Text
from flockcast.pipeline.config.values import Choice, Count, Name, Real, Section, Step, Whole, either, key, listed
from flockcast.plots.colourings import COLOURINGS
from flockcast.plots.scene import Plane, require_few_frames

Colour: TypeAlias = Choice[Literal[tuple(COLOURINGS)]]  # type: ignore[misc,valid-type]  # noqa: UP040 (inspected at run time)
_COLOUR = "An arrow's colour shows its heading, the cluster that it is in, or nothing."


class OneRun(OneCondition):
    seed: Whole = key("This seed chooses the run's start and its noise.", 0, ge=0, lt=2**32)
    start: Choice[Literal["random", "ordered"]] = key(
        "The run [starts](long-runs.md#starts) with random headings, or with all alike.", "random"
    )
    colour: Colour = key(_COLOUR, "heading")

    @model_validator(mode="after")
    def _check_run(self) -> Self:
        COLOURINGS[self.colour].require_room_for(self.condition.n)
        return self


class Snapshot(OneRun):
    """This panel of a snapshot figure shows a simulated flock at one step."""

    t: Step = key("Show this step of the run.")


class Movie(OneRun):
    """One run is saved as a GIF, an MP4 and a GSD trajectory."""

    steps: Step = key("The run takes so many steps.")
    every: Count = key("The movie's frames are so many steps apart.", 5)

    @model_validator(mode="after")
    def _check_movie(self) -> Self:
        require_few_frames(self.steps, self.every)
        return self


class OfTracks(Section):
    tracks: Name = key("Show the entry of this name under `tracks`.")
    recording: Text | None = key("Show the recording of this name, if that entry has several.", None)
    colour: Colour = key(f"{_COLOUR} `contacts` takes the `contact_radius` of the entry under `tracks`.", "heading")
    plane: Choice[Plane] = key("Tracks in 3D are projected onto this plane.", "xy")
    y_down: bool = key("Draw y downward, as the pixels of a video are counted.", False)


class TracksSnapshot(OfTracks):
    """A panel that has the key `tracks` shows one frame of recorded tracks."""

    t: Real | None = key(
        "Show this frame, as the tracks' table numbers it. By default it is the last with a heading.", None
    )


class TracksMovie(OfTracks):
    """A movie that has the key `tracks` saves recorded tracks as a GIF and an MP4."""

    every: Count = key("Show only one frame of the recording in so many.", 1)


AnySnapshot: Any = either(Snapshot, TracksSnapshot, lambda entry: "tracks" in entry)
AnyMovie: Any = either(Movie, TracksMovie, lambda entry: "tracks" in entry)
_ONE_FIGURE = Field(min_length=1, max_length=24)
Panels = Annotated[list[Snapshot], listed(), _ONE_FIGURE]
AnyPanels = Annotated[list[AnySnapshot], listed(), _ONE_FIGURE]


class Style(Section):
    """These keys set the look of all figures."""

    dpi: Whole = key("PNG files have so many dots an inch.", 200, ge=30, le=1200)
    font_size: Real = key("The text has this size, in points.", 9.0, ge=4, le=24)
