"""The files and settings of a forecasting task, as far as runs and recordings share them."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from flockcast.errors import FlockcastError, about
from flockcast.forecast.networks.catalogue import architecture_of, declared_network
from flockcast.forecast.networks.declaration import Data, read_declaration
from flockcast.forecast.outputs import POSITIONS, STEADY
from flockcast.forecast.targets import measure_of
from flockcast.pipeline.config.tasks import RecordedTask, Task, Training
from flockcast.pipeline.config.top import Config
from flockcast.pipeline.keys import Seeds
from flockcast.pipeline.layout import FORECASTS
from flockcast.pipeline.planning import costs
from flockcast.pipeline.task_settings import PredictionSettings, Quantities, Question, ScoreSettings, TrainingSettings

_LONGEST_TAUGHT = 200  # steps, through all of which the gradient flows


class TaskPlan[Kind: (Task, RecordedTask)](ABC):
    """A `part` is what stands between the task and the network in a model's path, and a `test` follows the network."""

    data: Data
    question: Question

    def __init__(self, config: Config, name: str, task: Kind, options: dict[str, Any]) -> None:
        """`options` are offered to the targets' measures."""
        self.name = name
        self.task: Kind = task
        self.networks = {network: declared_network(network, config.code) for network in task.networks}
        self.architectures = {network: architecture_of(declared) for network, declared in self.networks.items()}
        for network, each in self.architectures.items():
            if each.data not in (self.data, "any"):
                raise FlockcastError(f"forecasts.{name}.networks: {network} learns from {each.data}, not {self.data}")
            if each.horizon and not any(0 < time <= _LONGEST_TAUGHT for time in task.times):
                raise FlockcastError(
                    f"forecasts.{name}.times needs a step from 1 to {_LONGEST_TAUGHT}, at which {network} is taught"
                )
        with about(f"forecasts.{name}.targets"):
            self.quantities = _quantities(config, task.targets, options)

    @abstractmethod
    def parts(self) -> list[str]:
        """Of the models that the config asks for."""

    @abstractmethod
    def tests(self) -> list[tuple[str, str]]:
        """The part and the test of each prediction that it asks for."""

    @abstractmethod
    def training_inputs(self, part: str) -> list[str]: ...

    @abstractmethod
    def test_inputs(self, part: str, test: str) -> list[str]: ...

    @abstractmethod
    def score_inputs(self) -> list[str]: ...

    @abstractmethod
    def size(self, part: str, test: str | None) -> costs.DataSize:
        """Of what is trained on or, with a `test`, forecast."""

    @abstractmethod
    def score_cost(self) -> costs.Cost: ...

    def model_part(self, part: str) -> str:
        """That of the model which makes the predictions of this one."""
        return part

    def training_seeds(self, part: str) -> tuple[Seeds, Seeds] | None:
        return None

    def test_seeds(self, test: str) -> Seeds | None:
        return None

    def score_settings(self) -> ScoreSettings:
        return ScoreSettings(self.question, None)

    def own_labels(self) -> dict[str, str]:
        return {name: self.architectures[name].label for name, declared in self.networks.items() if declared.file}

    def training_of(self, network: str) -> Training:
        """With the network's own defaults."""
        if network not in self.task.networks:
            raise FlockcastError(f"add {network} under forecasts.{self.name}.networks in the config")
        training, own = self.task.networks[network], vars(self.architectures[network])
        return training.model_copy(update={name: own[name] for name, value in training if value is None})

    def folder(self, part: str, network: str) -> str:
        return f"{FORECASTS}/{self.name}{part}/{network}"

    def model_files(self, name: str) -> list[str]:
        return [f"{self.folder(part, network)}/{name}" for part in self.parts() for network in self.networks]

    def test_files(self, name: str) -> list[str]:
        return [f"{self.folder(part, each)}/{test}/{name}" for part, test in self.tests() for each in self.networks]

    def training_settings(self, part: str, network: str) -> TrainingSettings:
        options = vars(self.training_of(network))
        return TrainingSettings(self.question, self.networks[network], self.training_seeds(part), **options)

    def prediction_settings(self, network: str, test: str | None) -> PredictionSettings:
        """Forecasting is too brief to ask for a GPU."""
        on_cpu = self.training_of(network).device == "cpu"
        return PredictionSettings(
            self.question, self.networks[network], self.test_seeds(test) if test else None, "cpu" if on_cpu else "auto"
        )

    def network_cost(self, part: str, network: str, test: str | None = None) -> costs.Cost:
        training, own = self.training_of(network), network in self.own_labels()
        size = self.size(part, test)
        return costs.network(self.architectures[network], own, training, self.question, size, trains=test is None)


def _quantities(config: Config, targets: list[str], options: dict[str, Any]) -> Quantities:
    """v_a is always among them, since networks that draw an ensemble read it out."""
    own, measures = dict(config.code), {}
    for name, file in config.code.items():
        with suppress(FlockcastError):
            read_declaration(name, file)
            del own[name]  # a network's file must not be run
    for target in dict.fromkeys(["va", *(STEADY.get(each, each) for each in targets if each != POSITIONS)]):
        measures[target] = config.configured(measure_of(target, own).name, **options)
    return Quantities(measures)
