"""The workflow's own files, and new study folders that use them."""

from functools import cache
from pathlib import Path
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.fingerprint import script_fingerprint

_SNAKEFILE = """# A flockcast study. Edit config.yaml, then run `snakemake --cores N figures` or `studies`.

from flockcast.study import snakefile


include: snakefile()


# Snakemake takes no default target from an included file. Your own rules go below.
rule default:
    default_target: True
    input:
        rules.all.input,
"""
# Named one by one, so that nothing else in the user's folder can end up in a deposit.
_WORKFLOW = (
    "Snakefile",
    "Makefile",
    ".python-version",
    "README.md",
    "LICENSE",
    "CITATION.cff",
    "pyproject.toml",
    "requirements*.txt",
    "rules/*.smk",
    "workflow/scripts/*.py",
    "workflow/report/*.rst",
    "envs/**/*.yaml",
    "presets/quick.yaml",
    "presets/paper.yaml",
    "presets/chate.yaml",
    "profiles/default/config.yaml",
)


def workflow_folder() -> Path:
    """The root of the checkout, or its copy that the wheel puts beside the package."""
    package = Path(__file__).parent
    return package.parent.parent if package.parent.name == "src" else package.with_name("flockcast_workflow")


def snakefile() -> str:
    return str(workflow_folder() / "Snakefile")


def scripts_directory() -> Path:
    return workflow_folder() / "workflow/scripts"


@cache
def get_stage(rule: Any) -> str | None:
    """Return the name of the flockcast script that a Snakemake rule runs; None for a target or a user's rule.

    The rule's own name does not tell, since `use rule ... as` changes it.
    """
    # The rules may be another copy than `workflow_folder`, as in a clone beside an installed wheel.
    is_ours = str(rule.script).startswith("../workflow/scripts/") and Path(str(rule.basedir), "records.smk").is_file()
    return Path(rule.script).stem if is_ours else None


@cache
def code_of(stage: str) -> str:
    """Stands for a rule's script, and for the library code that it imports."""
    return script_fingerprint(scripts_directory() / f"{stage}.py")


def source_files() -> dict[str, Path]:
    """The workflow and the library, by their names in a checkout."""
    workflow, package = workflow_folder(), Path(__file__).parent
    files = {path.relative_to(workflow).as_posix(): path for pattern in _WORKFLOW for path in workflow.glob(pattern)}
    return files | {f"src/flockcast/{path.relative_to(package).as_posix()}": path for path in package.rglob("*.py")}


def init_study(folder: Path) -> dict[Path, bool]:
    """Write the files of a study that are not there yet. Returns, for each, whether it was written."""
    source = workflow_folder()
    templates = [source / "config.yaml", *source.glob("presets/*.yaml"), *source.glob("profiles/*/config.yaml")]
    contents = {Path("Snakefile"): _SNAKEFILE.encode()} | {
        p.relative_to(source): p.read_bytes() for p in sorted(templates)
    }
    written = {}
    for name, content in contents.items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            written[path] = not (path.exists() or path.is_symlink())
            if written[path]:
                with path.open("xb") as file:
                    file.write(content)
        except OSError as error:
            raise FlockcastError(f"cannot write {path}: {error.strerror}") from None
    return written
