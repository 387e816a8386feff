"""What a result was made from. The job that makes NAME writes that to .NAME.record, beside it."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from flockcast.errors import FlockcastError
from flockcast.fingerprint import fingerprint
from flockcast.own_code import Declared
from flockcast.storage.files import PathLike, atomic, check_stamp, file_digest, stamp, writing
from flockcast.study import code_of

SIMULATE, LEG = "simulate", "simulate_leg"
_END = 2**16  # bytes
_DIGEST_CACHE, _MIN_CACHED_BYTES = Path(".snakemake/flockcast/digests"), 2**22


class Origin(NamedTuple):
    """A job's rule, and digests of its code, of its wildcards and parameters, and of its inputs' lineages."""

    rule: str
    code: str
    settings: str
    inputs: str

    @classmethod
    def of(cls, job: Any, rule: str, lineages: Mapping[str, str]) -> "Origin":
        """`job` is Snakemake's, as the planner or as the script sees it.

        A parameter may be a function or a declaration, whose code then counts as the job's.
        """
        code = {code_of(rule)}

        def plain(value: Any) -> Any:
            if isinstance(value, partial):
                return value.func, value.args, value.keywords
            if isinstance(value, Declared):
                code.add(value.code())
            if is_dataclass(value):
                return {field.name: getattr(value, field.name) for field in fields(value)}
            code.add(fingerprint(value.__module__))
            return value.__qualname__

        settings = _digest([dict(job.wildcards.items()), dict(job.params.items())], plain)
        return cls(rule, _digest(sorted(code)), settings, _digest({} if rule == SIMULATE else lineages))

    @property
    def lineage(self) -> str:
        """Stands for this job and all before it. A run's path says all of it, whichever release simulated it."""
        return "" if self.rule == SIMULATE else _digest(self)


class Record(NamedTuple):
    origin: Origin
    content: str  # the `content_mark` of the result
    read: dict[str, str]  # and of each input that is a result
    probe: str | None = None  # of a simulation: see simulating/replay.py
    user_code: str | None = None  # the digest of the sampled user measures, as of the last replay


def content_mark(path: PathLike) -> str:
    """The size, and a digest of both ends: enough to tell results apart, without reading gigabytes at each start."""
    with Path(path).open("rb") as file:
        size, digest = os.fstat(file.fileno()).st_size, hashlib.sha256(file.read(_END))
        file.seek(max(_END, size - _END))
        digest.update(file.read())
    return f"{size}:{digest.hexdigest()[:16]}"


def record_path(result: PathLike) -> Path:
    return Path(result).with_name(f".{Path(result).name}.record")


def write_record(result: PathLike, record: Record) -> None:
    """It does not wait for the disk: a record that a crash has torn is no record."""
    with writing(path := record_path(result)):
        path.unlink(missing_ok=True)
        path.write_text(json.dumps(stamp("record") | record._asdict() | {"origin": record.origin._asdict()}))


def read_record(result: PathLike) -> Record | None:
    """None if it is missing or cannot be read, which both leave the result unaccounted for."""
    try:
        stored = json.loads(record_path(result).read_bytes())
        check_stamp(result, stored, "record")
        return Record(
            Origin(**stored["origin"]), stored["content"], stored["read"], stored["probe"], stored.get("user_code")
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None


def is_result(path: PathLike) -> bool:
    """Whether a flockcast job made this file. Simulations are valid without a record."""
    return os.fspath(path).startswith("results/runs/") or record_path(path).exists()


def get_lineage(path: PathLike) -> str:
    """Return the recorded lineage of a result, or the content digest of any other input."""
    if not is_result(path):
        return digest_input(Path(path))
    record = read_record(path)
    return record.origin.lineage if record else ""


def digest_input(path: Path) -> str:
    """Return the digest of a file's content, or of the names and contents of a directory's visible files."""
    if path.is_dir():
        return _digest({each.name: digest_input(each) for each in path.glob("[!.]*")})
    status = path.stat()
    # Any write changes ctime, which no program can set. A recent one may not yet show a write in the same tick.
    is_cacheable = status.st_size > _MIN_CACHED_BYTES and time.time() - status.st_ctime > 2
    entry = _DIGEST_CACHE / _digest([str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    if is_cacheable and entry.is_file():
        return entry.read_bytes().decode()
    digest = file_digest(path)
    if is_cacheable:
        with suppress(FlockcastError), atomic(entry) as partial_path:  # the study may be read-only
            partial_path.write_bytes(digest.encode())
    return digest


def _digest(value: Any, plain: Callable[[Any], Any] | None = None) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=plain).encode()).hexdigest()[:16]
