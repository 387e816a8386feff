"""A forecasting task on recorded tracks. It has one model for each network, and one test."""

from collections.abc import Mapping

from flockcast.errors import FlockcastError
from flockcast.forecast.outputs import POSITIONS
from flockcast.pipeline.config.tasks import RecordedTask
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.layout import FORECASTS
from flockcast.pipeline.planning import costs
from flockcast.pipeline.planning.recordings import RecordingPlan
from flockcast.pipeline.planning.tasks import TaskPlan
from flockcast.pipeline.task_settings import FootageSettings, Question

_BYTES_A_ROW = 6  # at the least, in a compressed file
_HEAD_COUNT, _NEIGHBOURS = 30, 8  # the planner does not read the files


class RecordedTaskPlan(TaskPlan[RecordedTask]):
    data = "recordings"

    def __init__(self, config: Config, name: str, task: RecordedTask, recordings: Mapping[str, RecordingPlan]) -> None:
        training = config.tracks[task.train]
        super().__init__(config, name, task, training.measuring)
        self._splits = {split: (recordings[tracks], shares) for split, (tracks, shares) in task.splits.items()}
        times = sorted(task.times)
        history = task.history or times[-1]
        self.question = Question(list(task.targets), times, times[-1], training.features, self.quantities, [0], history)
        for network, each in self.architectures.items():
            if task.targets == [POSITIONS] and not each.follows_particles:
                raise FlockcastError(f"forecasts.{name}: {network} forecasts no positions, so add a target such as va")

    def parts(self) -> list[str]:
        return [""]

    def tests(self) -> list[tuple[str, str]]:
        return [("", "test")]

    def graphs(self, *splits: str) -> list[str]:
        return [f"{FORECASTS}/{self.name}/graphs/{split}.h5" for split in splits]

    def training_inputs(self, part: str) -> list[str]:
        self._require_plain(part, "test")
        return self.graphs("train", "validation")

    def test_inputs(self, part: str, test: str) -> list[str]:
        self._require_plain(part, test)
        return self.graphs("test")

    def score_inputs(self) -> list[str]:
        return self.graphs("train", "validation", "test")

    def get_recording(self, split: str) -> RecordingPlan:
        return self._splits[split][0]

    def footage_settings(self, split: str) -> FootageSettings:
        recording, shares = self._splits[split]
        return FootageSettings(recording.file, recording.reading, shares, self.question)

    def footage_cost(self, split: str) -> costs.Cost:
        reading, rows = self.get_recording(split).cost, self._rows(split)
        measuring = sum(each.measure.cost(_HEAD_COUNT) for each in self.quantities.targets.values()) / _HEAD_COUNT
        return costs.Cost(reading.memory + 400 * rows, reading.seconds + measuring * rows, 70 * rows, imports_mb=700)

    def size(self, part: str, test: str | None) -> costs.DataSize:
        rows = self._rows("test") if test else self._rows("train") + self._rows("validation")
        return costs.DataSize(rows, _HEAD_COUNT, _NEIGHBOURS, min(rows, 1e6))

    def score_cost(self) -> costs.Cost:
        rows = sum(map(self._rows, self._splits))
        return costs.Cost(300 * rows + 1200 * min(rows, 2e6), 1e-5 * rows * len(self.task.times), imports_mb=700)

    def _rows(self, split: str) -> float:
        recording, (first, last) = self._splits[split]
        return (last - first) * recording.byte_count / _BYTES_A_ROW

    def _require_plain(self, part: str, test: str) -> None:
        if (part, test) not in self.tests():
            raise FlockcastError(f"{self.name} learns from recordings, so its paths name no condition and no seeds")
