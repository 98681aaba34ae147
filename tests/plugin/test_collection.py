"""A file under suites/ that uses opgold is run, or refused with a reason. No other file is run."""

import pytest

import opgold
from opgold.errors import BadInput
from opgold.sources.paths import find_tests
from support.runs import run_pytest

HEAD = "from opgold import *\n"
CASE = 'Case("c", Onnx("y = Relu(x)"), inputs={"x": [1.0]}, expected={"y": [1.0]})'
SUITE = f"Suite(cases=[{CASE}])"
TRAP = "raise SystemExit('this must not run')\n"
RUN = {
    "alias.py": f"{HEAD}import opgold as og\nS = og.{SUITE}",
    "renamed.py": f"{HEAD}from opgold import Suite as S\nx = S(cases=[{CASE}])",
    "under_if.py": f"{HEAD}if True:\n    suite = {SUITE}",
    "factory.py": f"{HEAD}def make():\n    return {SUITE}\nmake()",
    "unassigned.py": HEAD + SUITE,
    "in_list.py": f"{HEAD}all = [{SUITE}]",
    "in_class.py": f"{HEAD}class A:\n    s = {SUITE}",
    "derived.py": f"{HEAD}import dataclasses\nsuite = dataclasses.replace({SUITE}, runtimes='onnxruntime')",
    "test_named.py": f"{HEAD}x = [{SUITE}]\ndef test_plain(): pass",
    "_private.py": HEAD + SUITE,
    "__dunder.py": HEAD + SUITE,
    "UPPER.PY": HEAD + SUITE,
    "v1.2.py": "from .common import make\nx = make()",
    "borrowed.py": "from .alias import S\nsuite = S",
    "from_conftest.py": "from .conftest import S",
    "bom.py": f"\ufeff{HEAD}{SUITE}".replace("\n", "\r\n"),
    "latin.py": f"# coding: latin-1\n# é\n{HEAD}{SUITE}".encode("latin-1"),
}
LEFT = {
    "common.py": f"{HEAD}shared = {CASE}\ndef make():\n    return Suite(cases=[shared])",
    "__init__.py": "",
    "reader.py": "from .alias import S",
    "conftest.py": f"{HEAD}S = {SUITE}",
    "foreign.py": f"# import opgold\nfrom unittest import TestSuite as Suite\nsuite = Suite()\n{TRAP}",
    "../setup.py": f"import opgold\n{TRAP}",
    "../script.py": f"{HEAD}{TRAP}check({SUITE})",
    "project/pyproject.toml": "",
    "project/script.py": f"import opgold\n{TRAP}",
}
REFUSED = {
    "two.py": (f"{HEAD}a = {SUITE}\nb = {SUITE}", "it has 2"),
    "rebound.py": (f"{HEAD}suite = {SUITE}\nsuite = {SUITE}", "it has 2"),
    "second_unnamed.py": (f"{HEAD}suite = {SUITE}\n{SUITE}", "it has 2"),
    "only_cases.py": (f"{HEAD}cases = [{CASE}]", "it has 0"),
    "uncalled.py": (f"{HEAD}def make():\n    return {SUITE}", "it has 0"),
    "never.py": (f"{HEAD}if False:\n    suite = {SUITE}", "it has 0"),
    "wide.py": ((HEAD + SUITE).encode("utf-16"), "Save it as UTF-8"),
    "fails.py": (f"{HEAD}import pytest\npytest.fail('no')", "fails.py:3: Failed: no"),
}
SKIPPED = f"import pytest\npytest.importorskip('not_installed')\n{HEAD}suite = {SUITE}"


def write(root, files):
    for name, source in files.items():
        (root / "suites" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "suites" / name).write_bytes(source if isinstance(source, bytes) else source.encode())


def test_every_way_to_write_a_suite_runs_and_nothing_else_does(tmp_path):
    check = f"{HEAD}def test_it(opgold_target):\n    opgold_target.run({CASE})"
    write(tmp_path, RUN | LEFT | {"checks.py": check})
    (tmp_path / "suites/link.py").symlink_to("alias.py")
    wanted = {f"suites/{name}::c" for name in (*RUN, "link.py")}
    assert {test.id for test in find_tests([str(tmp_path)]).tests} == wanted
    run = run_pytest(cwd=tmp_path)
    assert run.status == 0, run.output
    assert {record["case"] for record in run.records} == wanted | {"suites/checks.py::test_it"}
    with pytest.raises(BadInput, match="which pytest runs"):
        find_tests([str(tmp_path / "suites/checks.py")])


def test_what_cannot_run_is_refused_with_a_reason(tmp_path):
    write(tmp_path, {name: source for name, (source, _) in REFUSED.items()})
    run = run_pytest("suites", cwd=tmp_path)
    assert run.status == 2
    for name, (_, words) in REFUSED.items():
        assert any(name in line and words in line for line in run.output.splitlines()), name
        write(tmp_path / name, {name: REFUSED[name][0]})
        with pytest.raises(BadInput, match=words):
            find_tests([str(tmp_path / name)])


def test_a_named_file_runs_outside_any_suites_folder(tmp_path):
    (tmp_path / "mine.py").write_text(RUN["factory.py"])
    assert run_pytest("mine.py", cwd=tmp_path).record["case"] == "mine.py::c"


@pytest.mark.parametrize("workers", [(), ("-n", "1")])
def test_pytest_says_why_a_file_skipped_itself(tmp_path, workers):
    write(tmp_path, {"a.py": SKIPPED})
    run = run_pytest("suites", *workers, cwd=tmp_path)
    assert run.status == 5
    assert "suites/a.py:2 skips the whole file: could not import 'not_installed'" in run.output


def test_a_file_that_skips_itself_has_a_result_and_is_not_green_alone(tmp_path):
    write(tmp_path, {"a.py": SKIPPED})
    (result,) = results = opgold.check(tmp_path)
    assert (result.verdict, results.ok) == ("skipped", False)
    assert "not_installed" in repr(results)


def test_an_edit_is_seen_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    for name in "ab":
        suite = f"{HEAD}from .names import NAME\nsuite = " + SUITE.replace('"c"', f"NAME + '{name}'")
        write(tmp_path, {"names.py": f"NAME = '{name}'", "s.py": suite})
        assert [test.case.name for test in find_tests([str(tmp_path)]).tests] == [name * 2]
