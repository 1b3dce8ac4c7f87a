"""The examples in the manual and in docstrings run."""

import doctest
import importlib
import runpy
from pathlib import Path

import pytest

import stainrs

ROOT = Path(__file__).parents[1]
EXAMPLES = runpy.run_path(ROOT / "docs/examples.py")
PACKAGE = Path(stainrs.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]
TASKS = [ROOT / "README.md", *sorted(ROOT.glob("docs/gallery/*.md"))]
REFERENCE = [
    page for page in sorted(ROOT.glob("docs/*.md")) if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", TASKS, ids=lambda page: page.name)
def test_tasks_run_with_their_commands(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EXAMPLES["write_inputs"]()
    EXAMPLES["run"](page)


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EXAMPLES["run"](page, commands=False)


@pytest.mark.parametrize("name", MODULES)
def test_docstrings_are_true(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0
