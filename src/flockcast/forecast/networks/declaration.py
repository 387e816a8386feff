"""How a network is declared. The config's choices and defaults, the jobs' costs and the figures' labels follow.

The planner must not wait for torch, so it reads a declaration from the file's text and never runs the file.
"""

import ast
from dataclasses import dataclass
from typing import Any, Literal, get_args

from flockcast.errors import FlockcastError, real_number, whole_number
from flockcast.own_code import source_of

Data = Literal["runs", "recordings", "any"]


@dataclass(frozen=True)
class Architecture:
    """See `network`, which makes these."""

    label: str
    learning_rate: float
    rounds: int
    follows_particles: bool
    horizon: int | None
    ensemble: bool
    data: Data
    updates: int
    width: int

    def __call__[Class: type](self, declared: Class) -> Class:
        declared.architecture = self  # type: ignore[attr-defined]
        return declared


def network(
    label: str,
    *,
    learning_rate: float = 0.003,
    rounds: int = 3,
    follows_particles: bool = False,
    horizon: int | None = None,
    ensemble: bool = False,
    data: Data = "any",
    updates: int = 1000,
    width: int = 16,
) -> Architecture:
    """Declare a `torch.nn.Module` as a network. Its name is the class's, in lower case.

    The class is built as `Class(outputs, width)`, from two whole numbers. Its `forward` takes a PyG `Batch` of
    initial states, with `x`, `pos`, `edge_index`, `edge_attr` and `condition` as in `load_dataset`, and gives
    (graphs, outputs): each output less its training mean, over its standard deviation.

    Write the arguments as plain values, not as names or sums.

    Args:
        label: for figures.
        learning_rate: at its peak, unless the config sets one.
        rounds: of message passing in a training update, from which a cluster job's memory and runtime are set.
        follows_particles: whether it learns from the particles' later states, as two of flockcast's own do.
        horizon: for one of those that moves the flock step by step, the last step that it reaches.
        ensemble: for one of those, whether it draws futures, on which measures other than v_a are taken.
        data: what it can learn from: simulated "runs", "recordings", or "any".
        updates, width: of its training and of its hidden layers, unless the config sets them.
    """
    if not isinstance(label, str) or not label.strip():
        raise FlockcastError('a network needs a label, as in @flockcast.network("GAT")')
    if data not in get_args(Data):
        raise FlockcastError(f"data is one of {', '.join(get_args(Data))}, not {data!r:.80}")
    return Architecture(
        label,
        real_number("learning_rate", learning_rate, 1e-12, 1e3),
        whole_number("rounds", rounds, 1, 10**4),
        bool(follows_particles),
        None if horizon is None else whole_number("horizon", horizon, 1, 10**9),
        bool(ensemble),
        data,
        whole_number("updates", updates, 1, 10**9),
        whole_number("width", width, 2, 1024),
    )


def is_class_of(name: str, candidate: Any) -> bool:
    """Whether this is the class declared as `name`. A subclass does not inherit the declaration."""
    declared = isinstance(candidate, type) and isinstance(vars(candidate).get("architecture"), Architecture)
    return declared and _same_name(candidate.__name__, name)


def read_declaration(name: str, file: str) -> Architecture:
    try:
        classes = [node for node in ast.parse(source_of(file)).body if isinstance(node, ast.ClassDef)]
    except SyntaxError as error:
        raise FlockcastError(f"{file}, line {error.lineno}: SyntaxError: {error.msg}") from None
    for decorator in (each for node in classes if _same_name(node.name, name) for each in node.decorator_list):
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).rpartition(".")[2] == "network":
            try:
                return network(
                    *map(_plain, decorator.args), **{str(k.arg): _plain(k.value) for k in decorator.keywords}
                )
            except (FlockcastError, TypeError) as error:
                raise FlockcastError(f"{file}, line {decorator.lineno}: {error}") from None
    raise undeclared(name, file)


def undeclared(name: str, file: str) -> FlockcastError:
    return FlockcastError(f'{file} has no class named {name!r:.80} under @flockcast.network("LABEL")')


def _same_name(of_class: str, name: str) -> bool:
    """GNActive is gn_active."""
    return of_class.lower().replace("_", "") == name.replace("_", "")


def _plain(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise FlockcastError(f"the declaration takes plain values: write out {ast.unparse(node)}") from None
