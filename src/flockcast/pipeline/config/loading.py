"""Reading the config, and saying in a line what is wrong with it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError

from flockcast.dynamics.model import MODEL_PARAMETERS
from flockcast.errors import FlockcastError, did_you_mean

_MOST_PROBLEMS = 8


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:  # YAML would keep the last in silence
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        if node.tag.endswith((":int", ":float")) and re.search(r"^[-+]?0\d+$|:", node.value):
            # YAML would read 010 as 8, and 1:49 as 109.
            problem = f"write {node.value} without a leading zero or a colon; a range of seeds is first-last"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        return super().construct_scalar(node)


def config_file(beside_snakefile: str) -> Path:
    """The working folder's config.yaml, which under --directory is not the Snakefile's; else the Snakefile's."""
    return Path("config.yaml") if Path("config.yaml").exists() else Path(beside_snakefile, "config.yaml")


def load_config[Schema: BaseModel](
    schema: type[Schema], path: str | Path, overlay: dict[str, Any] | None = None, overlay_files: Iterable[Any] = ()
) -> Schema:
    """The config at `path` under `overlay`, which Snakemake has already merged from `overlay_files`."""
    for file in overlay_files:
        _read(file)
    try:
        return schema.model_validate(_merged(_read(path), overlay or {}))
    except ValidationError as error:
        problems = list(dict.fromkeys(_explain(problem, schema) for problem in error.errors()))
        raise FlockcastError("\n  ".join(["the config needs mending:", *problems[:_MOST_PROBLEMS]])) from None


def _read(path: str | Path) -> dict[str, Any]:
    try:
        content = yaml.load(Path(path).read_bytes(), _Loader)
    except OSError as error:
        raise FlockcastError(f"cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise FlockcastError(f"{path}{place}: {getattr(error, 'problem', error)}. Check the YAML there.") from None
    if content is None:  # an empty file, or only comments
        return {}
    if not isinstance(content, dict):
        raise FlockcastError(f"{path} must hold keys and their values")
    return content


def _merged(base: Any, overlay: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overlay, dict)):
        return overlay
    return base | {name: _merged(base.get(name), value) for name, value in overlay.items()}


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The sections that a key's type mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def _explain(problem: Any, schema: type[BaseModel]) -> str:
    # pydantic marks a dict's key as [key], and the chosen one of two sections by its tag, such as [Movie].
    location, kind = [part for part in problem["loc"] if not re.fullmatch(r"\[\w+\]", str(part))], problem["type"]
    key = ".".join(part for part in location if isinstance(part, str)) or "config"
    if kind == "extra_forbidden":
        known = _keys_beside(problem["loc"], schema)
        if location[-1] in MODEL_PARAMETERS and "model" in known:
            return f"{key}: put it under model, as in model: {{{location[-1]}: ...}}"
        hint = did_you_mean(str(location[-1]), known) or f"use {', '.join(known)}"
        custom_hint = " (keys for your own rules go under custom)" if len(location) == 1 else ""
        return f"{key}: unknown key; {hint}{custom_hint}"
    if kind == "missing":
        return f"{key}: this key is required; add it"
    if kind == "value_error":
        return f"{key}: {problem['ctx']['error']}"
    if kind == "string_pattern_mismatch" and location[0] == "code":
        return f"{key}: a name here is that of a function or class, in lower case"
    if kind == "string_pattern_mismatch":
        return f"{key}: a name starts with a letter, and has only letters, digits, _ and -"
    wanted = "should hold keys and their values" if kind.endswith(("model_type", "dict_type")) else problem["msg"]
    return f"{key}: {wanted.removeprefix('Input ')}, but is {repr(problem['input'])[:80]}"


def _keys_beside(location: list[Any], section: type[BaseModel]) -> list[str]:
    parts = iter(location[:-1])
    for part in parts:
        if part in section.model_fields:
            annotation = section.model_fields[part].annotation
            section = max(sections_in(annotation), key=lambda each: f"[{each.__name__}]" in location)
            if get_origin(annotation) is dict:
                next(parts)  # the entry's own name
    return list(section.model_fields)
