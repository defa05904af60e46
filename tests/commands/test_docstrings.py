"""The examples in the docstrings of public functions run, in a folder with a copy of examples/."""

import doctest
import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import elosim.commands

COMMANDS = [m.name for m in pkgutil.iter_modules(elosim.commands.__path__, "elosim.commands.")]
EXAMPLES = [
    example
    for module in (*COMMANDS, "elosim.rating.curve")
    for example in doctest.DocTestFinder().find(import_module(module), globs={})
    if example.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_prints_what_it_shows(example, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    report = []
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    assert not runner.run(example, out=report.append).failed, "".join(report)
