"""A mistake in [tool.opgold] is told, whichever table is being read."""

import re

import pytest

from opgold import config
from opgold.extend import BadInput
from support.runs import ROOT, run_opgold

MISTAKES = {
    "[tool.opgold]\nmax-tensor-mb = 1": "Write max-tensor-mb under [tool.opgold.limits].",
    "[tool.opgold]\nmax_tensor_mb = 1": "Write max-tensor-mb under [tool.opgold.limits].",
    "[tool.opgold.android]\nteam = 'A'": "Write team under [tool.opgold.apple].",
    "[tool.opgold.ios]\nteam = 'A'": "Write team under [tool.opgold.apple].",
    "[tool.opgold.limit]\nmax-nesting = 1": "Write [tool.opgold.limits].",
    "[tool.opgold.apple.limits]\nmax-nesting = 1": "Write [tool.opgold.limits].",
    "[tool.opgold.limits]\nmax-nestnig = 1": "Did you mean 'max-nesting'?",
    "[tool.opgold]\ncolour = 1": "Choices: android, apple,",
    "[tool.opgold]\nexpectations = 'a.toml'": "Write [tool.opgold.expectations], and under it: file.",
    "[opgold.limits]\nmax-nesting = 1": "does not read [opgold]. Its tables are [tool.opgold.android]",
    "[tools.opgold.limits]\nmax-nesting = 1": "does not read [tools.opgold]",
    "[tool.OpGlod.limits]\nmax-nesting = 1": "does not read [tool.OpGlod]",
    "tool = 1": "must be tables",
    "x = " + "[" * 5000 + "]" * 5000: "nested too deeply",
    "x = " + "1" * 5000: "not valid TOML",
}


@pytest.mark.parametrize(("text", "words"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_is_named_with_its_cure(tmp_path, monkeypatch, text, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").write_text(text)
    with pytest.raises(BadInput, match=f"pyproject.toml.*{re.escape(words)}"):
        config.section("github")


def test_other_tools_tables_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "[tool.gold]\nfile = 1\n[tool.opgold-tvm]\nx = 1\n[tool.uv.sources]\nopgold = {path = '.'}\n"
    (tmp_path / "pyproject.toml").write_text(text + "[tool.opgold.github]\napi = 'a'")
    assert config.section("github") == {"api": "a", "root": tmp_path}


def test_a_command_stops_at_a_misplaced_setting(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.opgold]\nmax-tensor-mb = 1")
    run = run_opgold("check", str(ROOT / "suites/ort/max_fp16_nan.py"), cwd=tmp_path)
    assert (run.status, run.output.count("[tool.opgold.limits]")) == (2, 1)
