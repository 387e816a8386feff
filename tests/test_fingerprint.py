import pytest

from flockcast import fingerprint
from flockcast.own_code import Declared

CODE = 'def scale(x):\n    return f"{x["#1"]}" * 2\n'


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def digest_text(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return fingerprint.digest_sources([path])


def test_comments_docstrings_and_layout_are_ignored(tmp_path):
    documented = '# coding: latin-1\n"""é"""\n\ndef scale(\n  x,\n):\n  """Why."""\n  return f"{x["#1"]}" * 2  # why'
    assert digest_text(tmp_path / "a.py", CODE) == digest_text(tmp_path / "b.py", documented, "latin-1")


@pytest.mark.parametrize(("old", "new"), [("* 2", "* 3"), ("#1", "#2"), ("return", "return ("), ("(x)", "(x=1)")])
def test_code_edit_changes_digest(tmp_path, old, new):
    assert digest_text(tmp_path / "a.py", CODE) != digest_text(tmp_path / "b.py", CODE.replace(old, new))


def test_user_files_follow_every_import_form(tmp_path, monkeypatch):
    imported = {
        "mine.py": "import numpy as np, first as unused, lab\nfrom helpers.consts import SCALE\n"
        "from space.inner import *\n"
        "def late():\n    import importlib; importlib.import_module('dynamic')\n",
        "first.py": "",
        "dynamic.py": "",
        "helpers/__init__.py": "from .exported import value\n",
        "helpers/exported.py": "from . import sibling\nfrom .deep.leaf import x\n",
        "helpers/sibling.py": "",
        "helpers/consts.py": "",
        "helpers/deep/leaf.py": "from ..parent import y\n",
        "helpers/parent.py": "",
        "space/inner/__init__.py": "__all__ = ['starred']\n",
        "space/inner/starred.py": "",
        "on_path/lab.py": "",
    }
    write_files(tmp_path, imported | {"unused.py": "", "helpers/unused.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "on_path")
    files = Declared("mine", file=str(tmp_path / "mine.py")).find_user_files()
    assert {path.relative_to(tmp_path).as_posix() for path in files} == set(imported)


def test_library_reexport_is_followed_to_its_module_only():
    modules = fingerprint.find_imported_files([("flockcast", "simulate")])
    assert "flockcast.dynamics.step" in modules and "flockcast.readers.reading" not in modules


def test_edit_after_reading_is_detected(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_contents_as_read", {})
    path = tmp_path / "module.py"
    digest_text(path, "a = 1\n")
    assert not fingerprint.edited_since_read()
    path.write_text("a = 2\n")
    assert fingerprint.edited_since_read()
