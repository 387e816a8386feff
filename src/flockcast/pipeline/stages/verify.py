"""verify: recompute an archive's deterministic results, and compare them and its files with the manifest."""

import hashlib
import json
import random
import shutil
import tarfile
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from flockcast.errors import FlockcastError
from flockcast.machine import progress_bar
from flockcast.pipeline.keys import Block
from flockcast.pipeline.layout import ARCHIVE_ROOT, K_METHOD, MANIFEST, runs_file, start_file
from flockcast.pipeline.stages.build_graphs import build_graphs
from flockcast.pipeline.stages.compute_k_silhouette import compute_k_silhouette
from flockcast.pipeline.stages.compute_va import compute_va
from flockcast.pipeline.stages.simulate import simulate
from flockcast.pipeline.stored.digests import content_digest
from flockcast.storage.files import check_stamp, file_digest, reading

_SWEEPS: dict[str, Literal["paper", "standardized"]] = {"k-paper.h5": "paper", "k-standardized.h5": "standardized"}


def verify(source: str, sample: int | None, threads: int) -> None:
    """`source` is an archive, or the manifest in an unpacked one."""
    with reading(source):
        manifest, found = _unpacked(Path(source)) if Path(source).name == MANIFEST else _packed(source)
        check_stamp(source, manifest, "manifest")
    differing = [name for name, digest in manifest["files"].items() if found.get(name) != digest]
    same_k = manifest.get("k_method") == K_METHOD
    blocks: dict[str, dict[str, str]] = defaultdict(dict)
    for path, digest in manifest["runs"].items():
        key, _, name = path.rpartition("/")
        if same_k or name not in _SWEEPS:
            blocks[key][name] = digest
    chosen = random.Random(0).sample(sorted(blocks), min(sample or len(blocks), len(blocks)))
    with (
        tempfile.TemporaryDirectory(dir=".", prefix=".verify-") as scratch,
        progress_bar("verify", len(chosen), "block") as bar,
    ):
        for key in chosen:
            recomputed = _recompute(Block.parse(key), list(blocks[key]), Path(scratch), threads)
            differing += [f"{key}/{name}" for name, digest in blocks[key].items() if recomputed[name] != digest]
            bar.update()
    checked = f"{len(manifest['files'])} files and {len(chosen)} of {len(blocks)} blocks of runs"
    if differing:
        raise FlockcastError("\n  ".join([f"of {checked}, these differ from the manifest:", *differing]))
    print(f"flockcast: {checked} match the manifest")
    if not same_k:
        print("flockcast: k was not checked, since this release finds it otherwise; the archive's own code checks it")


def _unpacked(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The manifest, and the digest of each of its files that is there."""
    manifest = json.loads(path.read_bytes())
    return manifest, {
        name: file_digest(path.parent / name) for name in manifest["files"] if (path.parent / name).is_file()
    }


def _packed(path: str) -> tuple[dict[str, Any], dict[str, str]]:
    with tarfile.open(path) as tar:
        contents = {
            member.name.removeprefix(f"{ARCHIVE_ROOT}/"): file.read()
            for member in tar
            if (file := tar.extractfile(member))
        }
    return json.loads(contents[MANIFEST]), {name: hashlib.sha256(each).hexdigest() for name, each in contents.items()}


def _simulated(block: Block, scratch: Path, threads: int) -> Path:
    """With what it starts from. Samples are left out: their last bits depend on the CPU."""
    block = replace(block, every=0, sampled=())
    runs, source = scratch / runs_file(block), start_file(block)
    if source and not (scratch / source).exists():
        if block.previous:
            _simulated(block.previous, scratch, threads)
        elif Path(source).exists():
            (scratch / source).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, scratch / source)
    if not runs.exists():
        simulate(block, threads, study=scratch)
    return runs


def _recompute(block: Block, names: list[str], scratch: Path, threads: int) -> dict[str, str]:
    runs = _simulated(block, scratch, threads)
    folder = runs.parent
    if "va.parquet" in names:
        compute_va(runs, folder / "va.parquet", folder / "order.parquet")
    if "graphs.h5" in names:
        build_graphs(runs, folder / "graphs.h5")
    for name, features in _SWEEPS.items():
        if name in names:
            compute_k_silhouette(runs, features, folder / "k.parquet", folder / name, threads)
    digests = {name: content_digest(folder / name) for name in names}
    if not block.previous:  # a ramp's blocks stay, for the next starts from the last
        shutil.rmtree(folder)
    return digests
