"""Runs pytest or the opgold command as a user would, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import opgold

ROOT = Path(__file__).parents[2]


@dataclass
class Finished:
    status: int
    output: str  # stdout, then stderr
    records: list

    @property
    def record(self):
        assert len(self.records) == 1, self.output
        return self.records[0]

    def by_case(self, field="verdict"):
        """That field for each case, keyed by the last part of its id."""
        return {record["case"].replace("::", "/").rpartition("/")[2]: record.get(field) for record in self.records}


def user_environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return {**inherited, "COLUMNS": "200", **{name: str(value) for name, value in variables.items()}}


def _run(command, results_flag, cwd, env):
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.jsonl")
        command = [sys.executable, "-m", *map(str, command), *([f"{results_flag}={results}"] if results_flag else [])]
        done = subprocess.run(command, cwd=cwd, env=user_environment(**env or {}), capture_output=True, text=True)
        lines = results.read_text().splitlines() if results.exists() else []
    return Finished(done.returncode, done.stdout + done.stderr, [json.loads(line) for line in lines])


def run_pytest(*arguments, cwd=ROOT, env=None, results=True):
    """Outside this repository, the options have only their long names, such as --opgold-device."""
    quick = ["-p", "no:cacheprovider", "-p", "no:playwright", "-p", "no:hypothesispytest"]
    return _run(["pytest", *quick, *arguments], results and "--opgold-results", cwd, env)


def run_opgold(*arguments, cwd=ROOT, env=None):
    """Asks for results where the command has them, and insists that no traceback reaches the user."""
    has_results = (
        bool({"check", "sweep", "compare", "accuracy", "place"} & {*arguments[:1]}) and "--results" not in arguments
    )
    finished = _run(["opgold", *arguments], has_results and "--results", cwd, env)
    assert "Traceback (most recent call last)" not in finished.output, finished.output
    return finished


def write_suite(folder, source, name="example"):
    """Write folder/suites/NAME.py, with the public API, numpy and pytest already imported."""
    path = Path(folder, "suites", f"{name}.py")
    path.parent.mkdir(parents=True, exist_ok=True)
    names = ", ".join(name for name in opgold.__all__ if name != "load_results")  # which would import pandas
    path.write_text(f"import numpy as np\nimport pytest\nfrom opgold import {names}\n" + textwrap.dedent(source))
    return path
