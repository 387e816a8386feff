"""Digests of Python source files and of everything that they import, found without running them.

Neither Snakemake nor numba's cache notices an edit to an imported module. Both are keyed by these digests.
Comments, docstrings and layout do not count.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

LIBRARY = "flockcast"
_PACKAGE_DIRECTORY = Path(__file__).parent
_LIBRARY_ROOTS = (_PACKAGE_DIRECTORY.parent,)
_PARSER_VERSION = hashlib.sha256(Path(__file__).read_bytes() + sys.version.encode()).digest()
_WITH_DOCSTRING = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_contents_as_read: dict[Path, bytes] = {}


class Source(NamedTuple):
    """A file's digest, and its imports as (module, name). The name is empty for a plain `import module`."""

    digest: str
    imports: list[tuple[str, str]]


@cache
def fingerprint(*modules: str) -> str:
    """Return the digest of the named library modules and of all library modules that they import."""
    return digest_sources(find_imported_files([(module, "") for module in modules]).values())


@cache
def library_fingerprint() -> str:
    return digest_sources(sorted(_PACKAGE_DIRECTORY.rglob("*.py")))


def script_fingerprint(path: Path) -> str:
    """Return the digest of a script outside the library, and of the library modules that it imports."""
    return digest_sources([path, *find_imported_files(read_source(path).imports).values()])


def digest_sources(paths: Iterable[Path]) -> str:
    return hashlib.sha256(" ".join(read_source(path).digest for path in paths).encode()).hexdigest()[:16]


def find_imported_files(imports: Iterable[tuple[str, str]], roots: Sequence[Path] | None = None) -> dict[str, Path]:
    """Return the file of each module that `imports` load, directly or not, sorted by module name.

    Args:
        imports: as in `Source`.
        roots: the directories in which to look for a user's modules, which then exclude the library's.
            By default only the library's modules are returned.
    """
    files: dict[str, Path] = {}
    pending, visited = [module for each in imports for module in _list_modules(*each)], {LIBRARY}
    while pending:
        module = pending.pop()
        top_level = module.partition(".")[0]
        if module in visited or top_level in sys.stdlib_module_names or (top_level == LIBRARY) != (roots is None):
            continue
        visited.add(module)
        if path := _find_library_file(module) if roots is None else _find_file(module, roots):
            files[module] = path
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            pending += [name for each in read_source(path).imports for name in _list_modules(*each, package)]
    return dict(sorted(files.items()))


def read_source(path: Path) -> Source:
    """Parse a file as this process first read it, which is the version that it may have imported."""
    if path not in _contents_as_read:
        _contents_as_read[path] = path.read_bytes()
    return _parse_with_cache(_contents_as_read[path])


def edited_since_read() -> bool:
    """Whether a file has changed since this process took its fingerprint, so that either version may have run."""
    try:
        return any(path.read_bytes() != content for path, content in list(_contents_as_read.items()))
    except OSError:  # as while pip replaces the package
        return True


def _list_modules(module: str, name: str, package: str = "") -> list[str]:
    """Return the modules that one import may load: `module`, its parent packages, and `name` as a submodule."""
    if module == LIBRARY:  # its __init__ is only a table of lazy re-exports, so follow the requested ones
        exports = read_source(_PACKAGE_DIRECTORY / "__init__.py").imports
        homes = [home for home, exported in exports if name in (exported, "", "*") and home != LIBRARY]
        return [f"{LIBRARY}.{name}", *(each for home in homes for each in _list_modules(home, ""))]
    try:
        parts = resolve_name(module, package).split(".") + [name] * bool(name)
    except ImportError:  # a relative import outside a package, which fails when it is run
        return []
    return [".".join(parts[: length + 1]) for length in range(len(parts))]


@cache
def _find_library_file(module: str) -> Path | None:
    return _find_file(module, _LIBRARY_ROOTS)


def _find_file(module: str, roots: Sequence[Path]) -> Path | None:
    name = module.replace(".", "/")
    candidates = (root / f"{name}{suffix}" for root in roots for suffix in ("/__init__.py", ".py"))
    return next(filter(Path.is_file, candidates), None)


@cache
def _parse_with_cache(content: bytes) -> Source:
    """Parsing the library takes most of a second, and every job needs its fingerprint."""
    try:
        entry = user_cache_path(LIBRARY) / "sources" / hashlib.sha256(_PARSER_VERSION + content).hexdigest()[:32]
    except RuntimeError:  # the user has no home directory
        return _parse(content)
    with suppress(OSError, ValueError, TypeError):
        return Source(*json.loads(entry.read_bytes()))
    source = _parse(content)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_bytes(json.dumps(source).encode())
    return source


def _parse(content: bytes) -> Source:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # importing the file reports the error, with its line
        return Source(hashlib.sha256(content).hexdigest(), [])
    nodes = list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, _WITH_DOCSTRING) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    # Source text is more stable across Python versions than a dump of the tree.
    digest = hashlib.sha256(ast.unparse(tree).encode(errors="surrogatepass")).hexdigest()
    return Source(digest, [each for node in nodes for each in _list_imports(node)])


def _list_imports(node: Any) -> Iterator[tuple[str, str]]:
    match node:
        case ast.Import(names=names):
            yield from ((alias.name, "") for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            yield from (("." * level + (module or ""), alias.name) for alias in names)
        case ast.Assign(targets=[ast.Name(id="__all__")], value=ast.List(elts=items) | ast.Tuple(elts=items)):
            # `from package import *` loads the submodules that are listed here.
            yield from ((".", str(item.value)) for item in items if isinstance(item, ast.Constant))
        case ast.Call(
            func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
            args=[ast.Constant(value=str(module)), *_],
        ) if not module.startswith(LIBRARY):  # the library uses this form to keep a module out of a fingerprint
            yield module, ""
