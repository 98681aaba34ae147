"""Follows each page of the guide, and the README, as a reader does: in an empty folder, with the commands as printed.

A `console` block is run. It must end with the exit status that it states, and print the lines that it shows, in order.
A `sh` block needs hardware or a checkout, and test_manual.py only parses it.
"""

import math
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from manual import GUIDE, README, blocks, name

SHOWN_RELEASE = "1.32.0"  # in the pages it stands for the installed onnxruntime
FIGURE = r"(?<![\w.])(-?\d+\.\d+(?:e-?\d+)?)(?![\w.]*\d)"  # a measured number, as opposed to a count or a release
WALKS = [README, *sorted(page for page in GUIDE.glob("*.md") if page.name != "README.md")]


def says(shown, printed):
    """`...` is any text. Columns may be wider, and a measured number a little different, on another processor."""
    parts = re.split(FIGURE, " ".join(shown.split()))
    pattern = FIGURE.join(re.escape(text).replace(r"\.\.\.", ".*") for text in parts[::2])
    found = re.fullmatch(pattern, " ".join(printed.split()))
    figures = zip(parts[1::2], found.groups(), strict=True) if found else ()
    return bool(found) and all(math.isclose(float(a), float(b), rel_tol=0.1) for a, b in figures)


def run(command, folder):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "ORT_DISABLE_TELEMETRY": "1",
        "GITHUB_STEP_SUMMARY": str(folder / "step-summary.md"),
    }
    return subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=600
    )


def check(command, status, shown, folder):
    done = run(command, folder)
    transcript = f"$ {command}\n{done.stdout}{done.stderr}"
    assert done.returncode == status, transcript
    assert "Traceback" not in done.stderr, transcript
    printed = iter(done.stdout.splitlines())
    for line in shown:
        line = line.replace(SHOWN_RELEASE, version("onnxruntime"))
        assert any(says(line, each) for each in printed), f"Not printed, or out of order: {line}\n{transcript}"


def follow(page, folder):
    for block in blocks(page):
        if block.file:
            (folder / block.file).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.file).write_text(block.text, encoding="utf-8")
        if block.language == "console":
            for command, status, shown in block.commands:
                check(command, status, shown, folder)
        elif block.language == "yaml":  # a workflow's own steps, once opgold is installed
            for command in re.findall(r"run: (?!pip )(.+)", block.text):
                check(command, 0, [], folder)
        elif page != README:
            assert block.file or block.text.startswith("# Needs "), f"Nothing runs this block:\n{block.text}"


@pytest.mark.parametrize("page", WALKS, ids=name)
def test_page_does_what_it_shows(page, tmp_path):
    assert any(block.language == "console" for block in blocks(page))
    follow(GUIDE / "README.md", tmp_path)
    follow(page, tmp_path)


@pytest.mark.parametrize(
    ("printed", "alike"),
    [
        ("ok   1.22.1: 20 differ by 0.145 in 3 ms", True),
        ("wrong 1.22.1: 20 differ by 0.143 in 3 ms", False),
        ("ok 1.22.0: 20 differ by 0.143 in 3 ms", False),
        ("ok 1.22.1: 21 differ by 0.143 in 3 ms", False),
        ("ok 1.22.1: 20 differ by 0.2 in 3 ms", False),
        ("ok 1.22.1: 20 differ by 0.143 in 3 ms, or not", False),
    ],
)
def test_only_measured_numbers_may_differ(printed, alike):
    assert says("ok 1.22.1: 20 differ by 0.143 in ... ms", printed) == alike
