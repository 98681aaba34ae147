"""Suites that ran with the first release still run, whatever else lies beside them."""

import warnings

import pytest

from opgold.sources.paths import find_tests
from support.runs import run_pytest, write_suite

HEAD = "from opgold import *\n"
CASE = 'Case("c", Onnx("y = Relu(x)"), inputs={"x": [1.0]}, expected={"y": [1.0]})'
SUITE = f"Suite(cases=[{CASE}])"
OTHER = SUITE.replace('"c"', '"other"')
PLAIN = f"{HEAD}suite = {SUITE}"
TRAP = "raise SystemExit('this must not run')"
# The source of suites/a.py, the files beside it, and words of the warning, if something that was made does not run.
PROJECTS = {
    "chosen": (f"{HEAD}suite = {{0: {OTHER}, 1: {SUITE}}}[1]", {}, "a.py makes 2 suites"),
    "overridden": (f"{HEAD}suite = {OTHER}\nif True:\n    suite = {SUITE}", {}, "a.py makes 2 suites"),
    "remade": (f"{PLAIN}\nsuite = Suite(cases=[{CASE} for _ in suite.cases])", {}, "a.py makes 2 suites"),
    "deleted": (f"{HEAD}a = {OTHER}\nsuite = {SUITE} if a.cases else None\ndel a", {}, "a.py makes 2 suites"),
    "script": (PLAIN, {"plot.py": f"import opgold\n{TRAP}\nopgold.load_results()"}, None),
    "spare-helper": (PLAIN, {"b.py": f"{HEAD}def make():\n    return {SUITE}"}, "b.py does not run"),
    "spare-cases": (PLAIN, {"b.py": f"{HEAD}cases = [{CASE}]"}, "b.py does not run"),
    "reader": (PLAIN, {"b.py": "from .a import suite"}, "b.py does not run"),
    "private-reader": (PLAIN, {"_b.py": "from .a import suite"}, None),
    "base": ("from .b import BASE\nsuite = BASE", {"b.py": f"{HEAD}BASE = (lambda: {SUITE})()"}, "b.py does not run"),
}


@pytest.mark.parametrize(("source", "beside", "words"), PROJECTS.values(), ids=PROJECTS)
def test_a_folder_gives_the_same_cases(tmp_path, source, beside, words):
    (tmp_path / "suites").mkdir()
    for name, text in {"a.py": source, **beside}.items():
        (tmp_path / "suites" / name).write_text(text)
    with warnings.catch_warnings(record=True, action="always") as said:
        assert [test.id for test in find_tests([str(tmp_path)]).tests] == ["suites/a.py::c"]
    assert [words in str(each.message) for each in said] == ([True] if words else [])


def test_a_borrowed_suite_runs_when_its_file_is_named(tmp_path):
    write_suite(tmp_path, f"suite = {SUITE}", "a")
    named = write_suite(tmp_path, "from .a import suite", "b")
    assert [test.id for test in find_tests([str(named)]).tests] == ["suites/b.py::c"]


def test_cases_and_test_functions_keep_their_freedoms(tmp_path):
    source = """
        from .common import test_shared

        X = {"x": [1.0, 2.0]}
        suite = Suite(cases=[
            Case("any-attribute", Onnx("y = LayerNormalization<vendor=1>(x, x)"), inputs=X, expected={"y": [-1.0, 2.0]},
                 tolerance=Tolerance(atol=1e-3)),
        ])

        def test_invalid(opgold_target):
            case = Case("c", Onnx("y = Concat(x)", outputs={"y": "float[2]"}), inputs=X, expected={"y": X["x"]})
            assert opgold_target.run(case, check=False).outcome == "refused"

        def test_edit(opgold_target):
            result = opgold_target.run(suite.cases[0], check=False)
            result.outputs = {}
    """
    write_suite(tmp_path, source)
    write_suite(tmp_path, "from .example import suite", "reader")
    write_suite(tmp_path, f"def test_shared(opgold_target):\n    opgold_target.run({CASE})", "common")
    write_suite(tmp_path, "from .example import suite\ndef test_plain():\n    assert suite.cases", "test_plain")
    run = run_pytest("suites", cwd=tmp_path)
    assert [record["verdict"] for record in run.records] == ["pass"] * 4, run.output
    assert (run.status, "5 passed" in run.output, "reader.py does not run" in run.output) == (0, True, True)
