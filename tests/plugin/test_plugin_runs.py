import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from support.runs import ROOT, run_pytest, user_environment, write_suite

GOOD = 'Case("good", Onnx("y = Neg(x)"), inputs={"x": [1.0]}, expected={"y": [-1.0]})'
ELSEWHERE = GOOD.replace('"good"', '"elsewhere"')[:-1] + ', requires=Requires("a flux capacitor", lambda on: False))'


def test_the_repositorys_suites_give_the_same_records_under_xdist():
    files = [path for start in ("cast", "pad", "re", "split") for path in ROOT.glob(f"suites/ort/{start}*.py")]
    alone, shared = run_pytest(*files), run_pytest(*files, "-n", "2")
    assert (alone.status, shared.status) == (0, 0), alone.output + shared.output
    assert len(alone.records) == len(shared.records) >= 26
    assert {r["case"]: r["verdict"] for r in alone.records} == {r["case"]: r["verdict"] for r in shared.records}
    assert len({record["run"] for record in shared.records}) == 1
    for run in (alone, shared):
        assert "reproduces  https://github.com/microsoft/onnxruntime/issues/18601" in run.output
        assert "fixed       https://github.com/microsoft/onnxruntime/issues/11994" in run.output
    record = shared.records[0]
    assert (record["format"], record["runtime"], record["device"]) == (1, "onnxruntime", "host")
    assert record["version"] == version("onnxruntime")
    assert record["environment"]["hardware"]
    assert record["harness"]["onnx"] == version("onnx")


@pytest.mark.parametrize("issue", ["801", "#801", "https://github.com/microsoft/onnxruntime/issues/801/#comment-1"])
def test_issue_selects_one_suite(issue):
    run = run_pytest("suites/ort", "--issue", issue)
    assert (run.status, list(run.by_case())) == (0, ["window-of-padding"])


def test_one_of_several_issues_that_ran_nothing_is_red():
    run = run_pytest("suites/ort", "--issue", "801", "--issue", "999")
    assert (run.status, len(run.records)) == (1, 1)
    assert "Nothing ran for the issue 999" in run.output


def test_a_suite_that_a_helper_builds_is_collected(tmp_path):
    write_suite(tmp_path, f"def make():\n    return Suite(cases=[{GOOD}])", name="shared")
    (tmp_path / "suites/built.py").write_text("from .shared import make\nsuite = make()\n")
    assert run_pytest("suites", cwd=tmp_path).record["case"] == "suites/built.py::good"


def test_an_issue_that_no_suite_tracks_is_red():
    run = run_pytest("suites/ort", "--issue", "01")
    assert run.status != 0
    assert "No case is selected" in run.output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_run_in_which_every_case_was_skipped_is_red(tmp_path, workers):
    write_suite(tmp_path, f"suite = Suite(cases=[{ELSEWHERE}])")
    run = run_pytest("suites", "-n", workers, cwd=tmp_path, results=False)
    assert run.status == 1
    assert "1 not run: Needs a flux capacitor." in run.output
    assert "Nothing ran" in run.output
    (results,) = tmp_path.glob("**/reports/runs/*.jsonl")
    assert json.loads(results.read_text())["verdict"] == "skipped"


def test_a_skip_mark_does_not_make_a_run_green(tmp_path):
    write_suite(tmp_path, f"pytestmark = pytest.mark.skip('later')\nsuite = Suite(cases=[{GOOD}])")
    run = run_pytest("suites", cwd=tmp_path)
    assert (run.status, run.record["verdict"]) == (1, "skipped")


def test_an_xfail_mark_does_not_hide_a_regression(tmp_path):
    bad = GOOD.replace("[-1.0]", "[5.0]")
    write_suite(tmp_path, f"pytestmark = pytest.mark.xfail\nsuite = Suite(cases=[{bad}])")
    run = run_pytest("suites", cwd=tmp_path)
    assert (run.status, run.record["verdict"]) == (1, "regressed")


def test_a_requested_runtime_that_ran_nothing_is_red(tmp_path):
    write_suite(tmp_path, f'suite = Suite(runtimes=["onnxruntime"], cases=[{GOOD}])')
    run = run_pytest("suites", "--opgold-runtime=onnxruntime", "--opgold-runtime=onnxsim", cwd=tmp_path)
    assert (run.status, run.record["verdict"]) == (1, "pass")
    assert "Nothing ran on the runtime onnxsim" in run.output


def test_a_folder_with_no_case_is_red(tmp_path):
    (tmp_path / "suites").mkdir()
    assert run_pytest("suites", cwd=tmp_path).status == 5


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("suite = Suite(cases=[])", "has no case"),
        ("suite = Suite(cases=[", "example.py:4: SyntaxError"),
        ("suite = [1]", "exactly one `suite = Suite(...)`"),
        (f'suite = Suite(cases=[{GOOD[:-1]}, known=Known("onnxruntime", outcome="wrong", device="hots"))])', "'host'"),
    ],
)
def test_a_broken_suite_is_an_error_at_collection(tmp_path, source, words):
    write_suite(tmp_path, source)
    run = run_pytest("suites", cwd=tmp_path)
    assert run.status == 2
    assert words in run.output
    assert "Traceback" not in run.output


def test_a_suite_pasted_with_no_break_spaces_is_an_error_not_passed_over(tmp_path):
    path = write_suite(tmp_path, f"suite = Suite(cases=[{GOOD}])")
    path.write_text(path.read_text().replace(" ", "\N{NO-BREAK SPACE}"))
    assert "SyntaxError" in run_pytest("suites", cwd=tmp_path).output


def test_the_other_system_stops_the_run_before_any_case():
    run = run_pytest("suites/ort", "--device", "macos" if sys.platform == "linux" else "linux")
    assert (run.status, run.records) == (4, [])
    assert "needs that system" in run.output


def test_it_runs_in_another_repository_beside_pytest_playwright(tmp_path):
    write_suite(tmp_path, f"suite = Suite(cases=[{GOOD}])", name="test_named_like_a_test")
    write_suite(tmp_path, "from .test_named_like_a_test import suite as other\nsuite = other", name="deep")
    (tmp_path / "test_web.py").write_text("def test_device(device):\n    assert device == 'iPhone 11'\n")
    command = [sys.executable, "-m", "pytest", "--device", "iPhone 11", "--opgold-device", "host"]
    done = subprocess.run(command, cwd=tmp_path, env=user_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "playwright" in done.stdout
    assert "3 passed" in done.stdout


def test_it_does_nothing_and_imports_nothing_heavy_where_there_is_no_suite(tmp_path):
    check = "assert 'opgold.plugin' in sys.modules and not {'numpy', 'onnx', 'pandas'} & set(sys.modules)"
    (tmp_path / "test_plain.py").write_text(f"import sys, opgold\nsuites = 1\ndef test_light():\n    {check}\n")
    run = run_pytest(cwd=tmp_path, results=False)
    assert run.status == 0, run.output
    assert "opgold:" not in run.output
    assert not (tmp_path / "reports").exists()


def test_a_check_cannot_run_a_case_with_an_unknown_option(tmp_path):
    write_suite(
        tmp_path,
        """
def test_misspelt(opgold_target):
    opgold_target.run(Case("a", Onnx("y = Neg(x)"), inputs={"x": [1.0]}, options={"verbos": True}))
""",
    )
    record = run_pytest("suites", cwd=tmp_path).record
    assert record["outcome"] == "error"
    assert "Unknown option of onnxruntime 'verbos'. Did you mean 'verbose'?" in record["message"]


def test_irregular_checks_are_recorded_and_judged_like_cases(tmp_path):
    write_suite(
        tmp_path,
        f"""
suite = Suite(issue="https://example.org/issues/1")
good = {GOOD}
known = pytest.mark.opgold(known=Known("onnxruntime", outcome="wrong", message="is negative"))

@pytest.mark.parametrize("index", [0])
def test_right(opgold_target, index):
    assert opgold_target.run(good).outputs["y"][index] == -1

@known
def test_reported(opgold_target):
    assert opgold_target.run(good).outputs["y"][0] > 0, "y is negative"

@known
def test_other_assertion(opgold_target):
    assert opgold_target.run(good).outputs["y"].size == 2

@known
def test_own_mistake(opgold_target):
    opgold_target.run(good)
    raise KeyError("is negative")

def test_failing_case(opgold_target):
    opgold_target.run(Case("a", Onnx("y = Neg(x)"), inputs={{"x": [1.0]}}, expected={{"y": [5.0]}}))

def test_idle(opgold_target):
    pass

@pytest.mark.opgold(issue="https://example.org/issues/2")
def test_skipped(opgold_target):
    pytest.skip("no moon")

@pytest.mark.opgold(runtimes=["onnxsim"])
def test_other_runtime(opgold_target):
    raise AssertionError
""",
    )
    run = run_pytest("suites", "--opgold-runtime=onnxruntime", cwd=tmp_path)
    assert run.by_case() == {
        "test_right[0]": "pass",
        "test_reported": "known",
        "test_other_assertion": "changed",
        "test_own_mistake": "error",
        "test_failing_case": "regressed",
        "test_idle": "error",
        "test_skipped": "skipped",
    }
    assert "not run     https://example.org/issues/2" in run.output
    assert "4 failed, 1 passed, 1 skipped, 1 deselected, 1 xfailed" in run.output
