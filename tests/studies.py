"""Throwaway study folders, and Snakemake run in them."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml
from warm_snakemake import run_snakemake

from flockcast.pipeline.stored.digests import content_digest
from flockcast.storage.files import file_digest
from flockcast.study import init_study

ROOT = Path(__file__).parent.parent
QUICK = ("--configfile", "presets/quick.yaml")
CORES = ("--cores", "2")


class Study:
    def __init__(self, folder, python=sys.executable):
        self.folder, self.python, self.variables = folder, python, {}
        if not folder.exists():
            init_study(folder)

    def __truediv__(self, name):
        return self.folder / name

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Study(folder)

    def use_edited_library(self, module=None, old="", new=""):
        """From now on, run a fresh copy of the library and the workflow, with `old` replaced in one module."""
        copy = self.folder.with_name("edited")
        shutil.rmtree(copy, ignore_errors=True)
        for part in ("src", "rules", "workflow", "envs"):
            shutil.copytree(ROOT / part, copy / part, copy_function=shutil.copy)
        shutil.copy(ROOT / "Snakefile", copy)
        self.variables = {"PYTHONPATH": str(copy / "src")}
        if module:
            path = copy / "src/flockcast" / module
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new) if old else path.read_text() + new)

    def overlay(self, content, *below):
        """The arguments that lay `content` over the config, and over the files `below`."""
        (self / "overlay.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
        return "--configfile", *below, "overlay.yaml"

    def start(self, *arguments, **options):
        command = [self.python, "-m", "snakemake", *arguments, *CORES]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | self.variables, **options)

    def attempt(self, *arguments):
        """The exit status, and all that was printed."""
        if self.python == sys.executable:
            return run_snakemake([*map(str, arguments), *CORES], self.folder, os.environ | self.variables)
        process = self.start(*arguments)
        printed = process.communicate()[0]
        return process.returncode, printed

    def run(self, *arguments):
        status, printed = self.attempt(*arguments)
        assert status == 0, printed[-6000:]
        return printed

    def refusal(self, *arguments):
        """flockcast's own message from a run that must fail."""
        status, printed = self.attempt(*arguments)
        assert status != 0 and "Traceback" not in printed, printed[-6000:]
        return printed[printed.index("flockcast: ") :]

    def planned(self, *arguments):
        """How many jobs of each rule would run, without the target rules."""
        return Counter(
            re.findall(r"^(?:local)?rule (\w+):\n(?:    input.*\n)?    output", self.run(*arguments, "-n"), re.M)
        )

    def digests(self):
        """Of the simulations, and of all that is computed from them without a clock."""
        results = self / "results"
        numbers = [path for path in results.glob("runs/**/*") if path.suffix in (".h5", ".parquet")]
        files = [path for kind in ("csv", "png", "safetensors") for path in results.rglob(f"*.{kind}")]
        found = {path: content_digest(path) for path in numbers if not path.name.startswith(".")}
        found |= {path: file_digest(path) for path in files if not path.name.startswith((".", "costs_", "claims"))}
        return {path.relative_to(results).as_posix(): digest for path, digest in found.items()}


def promised(digests):
    """Those that must be the same on every machine."""
    return {path: digest for path, digest in digests.items() if path.endswith((".h5", "va.parquet"))}
