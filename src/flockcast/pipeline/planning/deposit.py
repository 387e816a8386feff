"""What the target `archive` is made from."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from flockcast.errors import FlockcastError
from flockcast.own_code import Declared
from flockcast.pipeline.keys import StartKey
from flockcast.pipeline.layout import MANIFEST, RUNS, stored_start
from flockcast.pipeline.planning.guards import refusing
from flockcast.pipeline.planning.plan import Plan
from flockcast.study import source_files

# For a file that a later rule reads, the file of the same job whose bits are promised.
_DETERMINISTIC = {
    "order.parquet": "va.parquet",
    "graphs.h5": "graphs.h5",
    "k-paper.parquet": "k-paper.h5",
    "k-standardized.parquet": "k-standardized.h5",
}


class Selection(NamedTuple):
    """What an archive holds besides the user's studies, snapshots, movies and tracks."""

    has_featured: bool  # the papers' figures
    skill_tasks: list[str]  # the tasks whose figures it holds


def select_results(plan: Plan, targets: Collection[str] = ()) -> Selection:
    """Select the results that exist or are among `targets`, and the user's own entries.

    A new study's config lists the papers' figures. They are not built just for an archive, unless it would be empty.
    """
    config = plan.config
    built = [name for name in config.forecasts if Path(plan.skill([name])[0]).exists() or name in targets]
    own_results = plan.own_studies()
    has_featured = (
        plan.featured() == own_results
        or not (own_results or built)
        or not {"figures", "all", "default"}.isdisjoint(targets)
        or not set(plan.deposited()[1]).isdisjoint(built)  # these tasks take their conditions from the papers
        or all(Path(path).exists() for path in plan.featured())
    )
    listed = config.skill_in_figures if has_featured else []
    return Selection(has_featured, [name for name in config.forecasts if name in built or name in listed])


@refusing
def deposit(plan: Plan, selection: Selection) -> dict[str, list[str]]:
    """Return the inputs of the rule `archive`."""
    config, skilled = plan.config, selection.skill_tasks
    studies, certain, others = plan.deposited() if selection.has_featured else Plan.deposited(plan)
    tasks = [plan.forecasts.tasks[name] for name in dict.fromkeys([*certain, *skilled, *plan.forecasts.recorded])]
    tables = [*studies, *others, *(f"{kind}_{task.name}" for task in tasks for kind in ("scores", "costs"))]
    results = [
        *(plan.featured() if selection.has_featured else []),
        *plan.own_studies(),
        *plan.skill(skilled),
        *map(config.table, tables),
        *(path for task in tasks for path in task.model_files("model.safetensors")),
    ]
    read = [path for name in studies for path in plan.studies[name].runs()]
    for task in tasks:
        read += task.score_inputs() + [path for part in task.parts() for path in task.training_inputs(part)]
    for figure in (Path(path) for path in results if path.endswith(".png")):
        read += plan.recipes[figure.stem].inputs()
    runs = set()
    for folder, _, name in (path.rpartition("/") for path in read if path.startswith(RUNS)):
        runs |= {f"{folder}/run.h5", f"{folder}/{_DETERMINISTIC.get(name, 'run.h5')}"}
    code = [str(path) for path in source_files().values()]
    kinds = {kind for name in config.studies for kind in plan.studies[name].start_kinds if StartKey(kind).from_file}
    own = sorted([*_own_code(config.code), *map(stored_start, kinds)])
    return {"results": list(dict.fromkeys(results)), "runs": sorted(runs), "code": code, "own": own}


def _own_code(code: dict[str, str]) -> set[str]:
    """Return the declaring files, and the modules in the study's directory that they import."""
    if outside := [file for file in map(Path, code.values()) if file.is_absolute() or ".." in file.parts]:
        raise FlockcastError(f"an archive holds your code, so name {outside[0]} by a path within the study's folder")
    root = Path.cwd()
    files = {path for name, file in code.items() for path in Declared(name, file=file).find_user_files()}
    return {path.relative_to(root).as_posix() for path in files if path.is_relative_to(root)}


def resolved_config(plan: Plan, selection: Selection) -> dict[str, Any]:
    """Without what may be private: the user's tracks and `custom` keys. Starts are named as they are stored."""
    config = plan.config.model_dump(mode="json", exclude={"verify_sample", "custom"})
    tasks = list(plan.forecasts.simulated)
    if not selection.has_featured:
        tasks = [name for name in tasks if name in selection.skill_tasks]
        config |= {"papers": None, "skill_in_figures": tasks}
    for name, study in config["studies"].items():
        study["start"] = plan.studies[name].start_kinds
    panels = {name: [each for each in listed if "tracks" not in each] for name, listed in config["snapshots"].items()}
    return config | {
        "tracks": {},
        "forecasts": {name: config["forecasts"][name] for name in tasks},
        "skill_in_figures": [name for name in config["skill_in_figures"] if name in tasks],
        "snapshots": {name: listed for name, listed in panels.items() if listed},
        "movies": {name: movie for name, movie in config["movies"].items() if "tracks" not in movie},
    }


def manifest_source(plan: Plan) -> str:
    """The manifest of an unpacked archive, or else this study's own archive."""
    unpacked = Path(MANIFEST).exists() and Path("deposited").is_dir()
    return MANIFEST if unpacked else f"{plan.config.products}/archive.tar.gz"
