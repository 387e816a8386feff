"""archive: the code, the resolved config and the results → one file to deposit with a paper."""

import gzip
import importlib.metadata
import io
import json
import platform
import sysconfig
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import yaml

import flockcast
from flockcast.pipeline.layout import ARCHIVE_ROOT, K_METHOD, MANIFEST, RUNS
from flockcast.pipeline.stored.digests import content_digest
from flockcast.readers.paths import find_files
from flockcast.storage.files import atomic, file_digest, stamp
from flockcast.study import source_files


def archive(
    results: list[str], runs: list[str], own: list[str], tracks: list[str], config: dict[str, Any], output: str
) -> None:
    """Recorded tracks may be private or large, so only their names and checksums are kept.

    `own` are the user's code and stored starts, which keep their places.
    """
    files = source_files() | {path: Path(path) for path in own}
    files |= {f"deposited/{path.removeprefix('results/')}": Path(path) for path in results}
    with tempfile.TemporaryDirectory() as scratch:
        files["config.yaml"] = Path(scratch, "config.yaml")
        files["config.yaml"].write_text(yaml.safe_dump(config, sort_keys=False, default_flow_style=None))
        manifest = stamp("manifest") | {
            "versions": _versions(),
            "k_method": K_METHOD,
            "files": {name: file_digest(path) for name, path in sorted(files.items())},
            "runs": {path.removeprefix(f"{RUNS}/"): content_digest(path) for path in sorted(runs)},
            "tracks": [{"name": file.name, "sha256": file_digest(file)} for file in find_files(tracks)],
        }
        contents = {MANIFEST: json.dumps(manifest, indent=1).encode()}
        _pack(output, contents | {name: path.read_bytes() for name, path in sorted(files.items())})


def _versions() -> dict[str, str]:
    installed = importlib.metadata.distributions(path=[sysconfig.get_path("purelib")])
    packages = dict(sorted((package.name, package.version) for package in installed))
    system = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    return system | packages | {"flockcast": flockcast.__version__}


def _pack(output: str, contents: dict[str, bytes]) -> None:
    """Without owners or dates, so that the same content gives the same file."""
    with (
        atomic(output) as partial,
        partial.open("wb") as file,
        gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as tar,
    ):
        for name, content in contents.items():
            entry = tarfile.TarInfo(f"{ARCHIVE_ROOT}/{name}")
            entry.size, entry.mtime = len(content), 10**9  # zip, and so a wheel, cannot hold a date before 1980
            tar.addfile(entry, io.BytesIO(content))
