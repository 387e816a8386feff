"""Refresh the pins: requirements*.txt with pip, and envs/linux-64/ with conda's solver. `make pins` runs this.

Packages are pinned by name, version and build, without addresses, so that any mirror can serve them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ENVS = Path(__file__).resolve().parent
ROOT = ENVS.parent
HEADING = "# Written by `make pins`.\n"


def output_of(*command: str | Path, **variables: str) -> str:
    return subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.PIPE, text=True).stdout


def pin_conda(source: Path, solver: str) -> None:
    conda_part, _, pip_part = source.read_text().partition("dependencies:")[2].partition("  - pip:\n")
    specs = re.findall(r"^  - ([^#\n]*\w)", conda_part, re.MULTILINE)
    with tempfile.TemporaryDirectory() as scratch:
        solve = [solver, "create", "--dry-run", "--json", "--yes", "--prefix", f"{scratch}/env"]
        # An old glibc, so that the builds run on old clusters too.
        answer = output_of(
            *solve,
            "--override-channels",
            "-c",
            "conda-forge",
            *specs,
            CONDA_SUBDIR="linux-64",
            CONDA_OVERRIDE_GLIBC="2.28",
        )
    pins = sorted(
        f"  - {p['name']}={p['version']}={p['build_string']}\n" for p in json.loads(answer)["actions"]["LINK"]
    )
    if pip_specs := re.findall(r"- (\S+)", pip_part):
        pins += ["  - pip:\n", *(f"      - {pin}\n" for pin in sorted(solve_with_pip(*pip_specs)))]
    (ENVS / "linux-64").mkdir(exist_ok=True)
    (ENVS / "linux-64" / source.name).write_text(f"{HEADING}channels:\n  - conda-forge\ndependencies:\n{''.join(pins)}")


def solve_with_pip(*arguments: str) -> set[str]:
    """Pins for all but what torch's build for one platform brings along, which pip adds by itself."""
    report = output_of(
        sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed", "--report", "-",
        *arguments,
    )  # fmt: skip
    packages = (item["metadata"] for item in json.loads(report)["install"])
    pins = (f"{package['name'].lower()}=={package['version'].partition('+')[0]}" for package in packages)
    return {pin for pin in pins if not pin.startswith(("flockcast", "nvidia", "cuda", "triton"))}


def write_pins(path: Path, pins: set[str]) -> None:
    by_name = sorted(pins, key=lambda pin: pin.partition("==")[0])
    path.write_text(HEADING + "".join(f"{pin}\n" for pin in by_name))


def pin_pip() -> None:
    """Write requirements.txt, and a file for what each extra adds to it."""
    running = solve_with_pip(str(ROOT))
    write_pins(ROOT / "requirements.txt", running)
    pinned = running
    for extra in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]:
        with tempfile.TemporaryDirectory() as scratch:
            constraints = Path(scratch, "constraints.txt")  # so that all the files can share a venv
            write_pins(constraints, pinned)
            added = solve_with_pip(f"{ROOT}[{extra}]", f"--constraint={constraints}") - running
        write_pins(ROOT / f"requirements-{extra}.txt", added)
        pinned = pinned | added


if __name__ == "__main__":
    solver = shutil.which("micromamba") or shutil.which("conda") or sys.exit("make pins needs micromamba or conda")
    for source in sorted(ENVS.glob("*.yaml")):
        pin_conda(source, solver)
    pin_pip()
