"""Measures and networks by where they are declared: in the library, or in a file of the user's own."""

import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from flockcast.errors import FlockcastError
from flockcast.fingerprint import digest_sources, find_imported_files, fingerprint, library_fingerprint, read_source

# A user's file becomes a submodule of this one, so that a multiprocessing worker can import it by name.
__path__: list[str] = []
_PREFIX = f"{__name__}.file_"


@dataclass(frozen=True)
class Declared:
    """Only the config or the command line may name a `file`, for loading runs it."""

    name: str
    module: str | None = None
    file: str | None = None

    def names(self) -> dict[str, Any]:
        return vars(import_module(self.module)) if self.module else names_in(str(self.file))

    def load[Kind](self, kind: type[Kind]) -> Kind:
        if not isinstance(found := self.names().get(self.name), kind):
            raise FlockcastError(f"{self.file} declares no {kind.__name__.lower()} named {self.name}")
        return found

    def code(self) -> str:
        """Return a digest of all that it may run: a user's file can call the user's modules and all of the library."""
        if self.module:
            return fingerprint(self.module)
        return self.digest_user_code() + library_fingerprint()

    def digest_user_code(self) -> str:
        """Return the part of `code` that is the user's; empty for a built-in declaration."""
        return digest_sources(self.find_user_files()) if self.file else ""

    def find_user_files(self) -> tuple[Path, ...]:
        """Return `file` and the user's modules that it imports, directly or not."""
        return _find_user_files(self.file, Path.cwd()) if self.file and Path(self.file).is_file() else ()


@cache
def _find_user_files(file: str, working_directory: Path) -> tuple[Path, ...]:
    """Installed packages are left out, but not those on PYTHONPATH or installed as editable."""
    path = working_directory / file
    search_path = [Path(entry).absolute() for entry in sys.path if not Path(entry).match("*-packages")]
    roots = [path.parent, path.resolve().parent, working_directory, *search_path]
    return path, *find_imported_files(read_source(path).imports, list(dict.fromkeys(roots))).values()


def source_of(file: str) -> str:
    if not Path(file).is_file():
        raise FlockcastError(f"there is no file {file}")
    try:
        return decode_source(Path(file).read_bytes())
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise FlockcastError(f"cannot read {file} as Python: {error}") from None


def names_in(file: str) -> dict[str, Any]:
    """The file is run once for each text that it has."""
    return vars(_load_module(file, Path(file).resolve(), source_of(file)))


def has_run_user_code() -> bool:
    """Whether a user's file has run in this process, and so may have changed any global state."""
    return _load_module.cache_info().misses > 0


@contextmanager
def blaming_own_code(place: str) -> Iterator[None]:
    """Report an error in a user's code by the last line of theirs that it passed through, or else by `place`."""
    try:
        yield
    except Exception as error:
        for frame, line in traceback.walk_tb(error.__traceback__):
            if str(frame.f_globals.get("__name__")).startswith(_PREFIX):
                place = f"{frame.f_code.co_filename}, line {line}"
        raise FlockcastError(f"{place}: {type(error).__name__}: {error}") from error


@cache
def _load_module(file: str, path: Path, source: str) -> ModuleType:
    """It stays in `sys.modules`, where pickle and PyG look for it."""
    module = module_from_spec(ModuleSpec(f"{_name_module(path)}_{_hash_text(source)}", None))
    sys.modules[module.__name__] = module
    _run_file(module, file, source)
    return module


def _name_module(path: Path) -> str:
    return _PREFIX + _hash_text(str(path))


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def _run_file(module: ModuleType, file: str, source: str) -> None:
    module.__file__ = file
    if (directory := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(directory)
    with blaming_own_code(file):
        exec(compile(source, file, "exec"), vars(module))


class _UserFileImporter:
    """A finder and loader for `sys.meta_path`. It serves the workers that a user's code starts."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(_PREFIX) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """A worker inherits `sys.path`, which has the file's directory."""
        files = (path for directory in reversed(sys.path) for path in Path(directory).glob("*"))
        file = next(str(path) for path in files if module.__name__.startswith(_name_module(path)))
        _run_file(module, file, source_of(file))


sys.meta_path.append(_UserFileImporter())
