"""Suites keep to public names, and those written for 0.1.0 still import."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

import opgold
from opgold import extend, zoo
from support.runs import ROOT

PUBLIC_MODULES = {"opgold.extend", "opgold.zoo", "opgold.zoo.networks"}


@pytest.mark.parametrize(
    ("module", "names", "home"),
    [
        ("opgold.convert.calibrated", ["calibrated"], zoo),
        ("opgold.golden.oracle", ["trace"], zoo),
        ("opgold.models.networks", ["inception_v3", "mobilenet_v2", "picture", "resnet50"], zoo),
        ("opgold.models.quantise", ["quantise", "quantise_input"], zoo),
        ("opgold.suite.target", ["Releases"], opgold),
    ],
)
def test_what_the_suites_of_the_first_release_import_is_still_there(module, names, home):
    for name in names:
        assert name in home.__all__
        assert getattr(import_module(module), name) is getattr(home, name)


def test_every_name_for_extensions_loads():
    assert [name for name in extend.__all__ if not hasattr(extend, name)] == []


def test_the_linter_keeps_a_suite_from_every_internal_module():
    """The rule lists what is banned, so a new module has to be added to it in pyproject.toml."""
    modules = [
        each.name for owner in (opgold, zoo) for each in pkgutil.iter_modules(owner.__path__, f"{owner.__name__}.")
    ]
    modules.remove("opgold.__main__")
    command = [sys.executable, "-m", "ruff", "check", "--output-format=concise", "--stdin-filename=suites/ort/new.py"]
    source = "".join(f"from {module} import name\n" for module in modules)
    said = subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert {module for module in modules if f"`{module}` is banned" not in said} == PUBLIC_MODULES
