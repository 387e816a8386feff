"""What all stored files share: atomic writing, a format version, and a plain message when one is damaged."""

import errno
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from flockcast.errors import FlockcastError

FORMAT_VERSION = 1
PathLike = str | os.PathLike[str]
_ABANDONED_AFTER = 24 * 3600  # seconds


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A temporary path, of this writer's alone, that takes the name `path` once it is whole and on disk."""
    final = Path(path)
    partial = final.with_name(f".partial-{os.urandom(6).hex()}{final.suffix}")
    try:
        with writing(final):
            final.parent.mkdir(parents=True, exist_ok=True)
            _sweep(final.parent)
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(final)
    finally:
        if partial.is_file():
            partial.unlink()


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise FlockcastError(f"cannot write {path}: {cause}. Mend that and run the command again.") from error


def _sweep(folder: Path) -> None:
    """Remove what killed writers left."""
    for partial in folder.glob(".partial-*"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER:
                partial.unlink()


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Name the file and the remedy, whatever a format's library raises on meeting a damaged one."""
    if not Path(path).is_file():
        raise FlockcastError(f"there is no file {path}")
    try:
        yield
    except (FlockcastError, MemoryError):
        raise
    except Exception as error:
        # Advice to delete must never be given for a sound file.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # a bad offset is damage
            raise FlockcastError(f"cannot read {path}: {error.strerror}") from error
        raise FlockcastError(
            f"{path} is damaged, or is not a file that flockcast wrote ({error}). "
            "If it is a result, delete it and run snakemake again."
        ) from error


def file_digest(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(kind: str) -> dict[str, Any]:
    return {"format": f"flockcast.{kind}", "format_version": FORMAT_VERSION}


def check_stamp(path: PathLike, metadata: Any, kind: str) -> None:
    if metadata["format"] != f"flockcast.{kind}":
        raise FlockcastError(f"{path} holds {metadata['format']}, where flockcast.{kind} is needed")
    if int(metadata["format_version"]) > FORMAT_VERSION:
        raise FlockcastError(
            f"{path} has format version {metadata['format_version']}, and this flockcast reads up to "
            f"{FORMAT_VERSION}: upgrade flockcast"
        )
