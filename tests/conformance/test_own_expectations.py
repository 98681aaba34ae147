"""A user's expectations over real runs."""

import codecs
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from opgold.engine.core import Engine
from opgold.engine.expectations import ExpectationsFile
from opgold.extend import BadInput, Runtime
from opgold.sources.suite_files import load_suite_file
from opgold.suite.expectations import Expectations
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target
from support.runs import run_opgold, run_pytest, write_suite

SUITE = """
def case(name, text="y = Neg(x)", y=-1.0, **more):
    return Case(name, Onnx(text), inputs={"x": [1.0]}, expected={"y": [y]}, **more)

suite = Suite(cases=[
    case("right"),
    case("wrong", y=5.0),
    Case("refused", Onnx("y = Max(x, x)"), inputs={"x": np.int16([1])}, expected={"y": np.int16([1])}),
    case("mended", known=[Known("onnxruntime", outcome="wrong")]),
    case("broken", text="y = Neg(z)"),
    case("elsewhere", requires=Requires("a flux capacitor", lambda on: False)),
])

@pytest.mark.parametrize("number", [1])
def test_check(opgold_target, number):
    assert opgold_target.run(case("inner", y=5.0), check=False).verdict == "pass"
"""
ID = "suites/example.py"


def entry(cases, outcome="wrong", runtime="onnxruntime", more=""):
    listed = ", ".join(f'"{ID}::{case}"' for case in cases.split())
    return f'\n[[expect]]\nruntime = "{runtime}"\noutcome = "{outcome}"\n{more}\ncases = [{listed}]\n'


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    tests = load_suite_file(write_suite(tmp_path_factory.mktemp("vendor"), SUITE)).tests()
    with Engine() as engine:
        return {each.case.name: engine.run(each, Target(Runtime.parse("onnxruntime"))) for each in tests}


def altered(run, version=None, device="host", predates=False, case=None, **seen):
    setting = replace(run.setting, version=version or run.setting.version, device=device.partition(":")[0])
    target = Target(replace(run.target.runtime, version=setting.version), device)
    changes = {"connection": replace(run.connection, setting=setting), "seen": replace(run.seen, **seen)}
    return replace(run, test=replace(run.test, id=case or run.test.id), target=target, predates=predates, **changes)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.toml"


@pytest.fixture
def hold(runs, path):
    """Holds the named runs, changed as asked, against the file. Gives their verdicts."""

    def hold(names, update=False, **changes):
        own = ExpectationsFile(path, update=update)
        engine = Engine(expectations=own)
        results = [engine.judge(altered(runs[name], **changes)) for name in names.split()]
        own.save(results)
        return " ".join(result.verdict for result in results)

    return hold


@pytest.mark.parametrize(
    ("text", "case", "verdict"),
    [
        (entry("wrong"), "wrong", "known"),
        (entry("wrong", runtime="onnxruntime<1.2"), "wrong", "regressed"),
        (entry("wrong", runtime="onnxruntime:unoptimised"), "wrong", "regressed"),
        (entry("wrong", more='device = "android"'), "wrong", "regressed"),
        (entry("right"), "right", "fixed"),
        (entry("right", more="sometimes = true"), "right", "pass"),
        (entry("refused", more="sometimes = true"), "refused", "changed"),
        (entry("refused", "refused", more='stage = "load"\nmessage = "Max(13)"'), "refused", "known"),
        (entry("refused", "refused", more='stage = "run"\nmessage = "Max(13)"'), "refused", "changed"),
        (entry("refused", "refused", more='stage = "load"\nmessage = "Min(13)"'), "refused", "changed"),
        (entry("mended", "ok"), "mended", "pass"),
        (entry("wrong", "ok"), "wrong", "regressed"),
        (entry("broken"), "broken", "error"),
        (entry("elsewhere"), "elsewhere", "skipped"),
    ],
)
def test_an_entry_is_as_strict_as_a_known_failure(path, hold, text, case, verdict):
    path.write_text(f"format = 1\n{text}")
    assert hold(case) == verdict


def test_an_update_records_what_was_seen_but_no_error_or_skip(path, hold):
    everything = "right wrong refused mended broken elsewhere"
    assert hold(everything, update=True) == hold(everything) == "pass known known pass error skipped"
    assert set(Expectations.read(path).by_case) == {f"{ID}::{name}" for name in ("wrong", "refused", "mended")}
    assert hold("wrong", version="1.2.3") == hold("wrong", device="android:123") == "regressed"
    assert hold("refused", message="Something else") == "changed"


def test_a_release_that_predates_the_model_stays_skipped(path, hold):
    path.write_text(f"format = 1\n{entry('refused')}")
    assert hold("refused", update=True, predates=True) == "skipped"


def test_a_crash_is_recorded_with_its_signal(hold):
    crash = {"outcome": Outcome.CRASH, "stage": "run", "mismatches": ()}
    hold("wrong", update=True, **crash, signal="SIGSEGV")
    assert (hold("wrong", **crash, signal="SIGSEGV"), hold("wrong", **crash, signal="SIGABRT")) == ("known", "changed")


def test_a_refusal_without_a_word_is_not_recorded(hold):
    assert hold("refused", update=True, message="") == "regressed"


def test_an_update_keeps_what_it_did_not_see(path, hold):
    hold("wrong refused", update=True)
    hold("wrong", update=True, version="1.2.3")
    assert hold("wrong", update=True, outcome=Outcome.OK) == "pass"
    assert [each.known.releases for each in Expectations.read(path).by_case[f"{ID}::wrong"]] == ["onnxruntime==1.2.3"]
    assert hold("refused") == "known"


def test_an_entry_for_more_targets_is_overruled_here_and_left_as_it_is(path, hold):
    original = f"format = 1\n{entry('right')}"
    path.write_text(original)
    assert hold("right", update=True) == hold("right") == "pass"
    assert hold("right", version="1.2.3") == "fixed"
    hold("right", update=True, outcome=Outcome.WRONG)
    assert path.read_text() == original


def test_an_update_keeps_line_endings_and_a_link(path, hold):
    real = path.with_name("real.toml")
    real.write_bytes(codecs.BOM_UTF8 + "# à moi\r\nformat = 1".encode())
    path.symlink_to(real)
    hold("wrong", update=True)
    assert path.is_symlink()
    assert real.read_bytes().startswith("# à moi\r\nformat = 1\r\n\r\n[[expect]]\r\n".encode())


def test_runs_that_share_a_file_lose_nothing(path, hold):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: hold("wrong", update=True, case=f"model{number}"), range(24)))
    assert len(Expectations.read(path).by_case) == 24


def test_what_cannot_be_meant_is_refused(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with pytest.raises(BadInput, match="no expectations file to update"):
        ExpectationsFile(None, update=True)
    with pytest.raises(BadInput, match=r"mine\.toml does not exist"):
        ExpectationsFile(path)
    path.write_text("format = 1\n" + entry("wrong", more='device = "andriod"'))
    with pytest.raises(BadInput, match="Did you mean 'android'"):
        ExpectationsFile(path)


def test_pytest_updates_under_xdist_and_the_command_reads_it_from_the_settings(tmp_path, path):
    write_suite(tmp_path, SUITE)
    path.write_text("# Ours.\nformat = 1\n")
    flags = ["--opgold-expectations=mine.toml", "--opgold-update-expectations"]
    run = run_pytest("suites", "-n", "2", *flags, cwd=tmp_path)
    assert "Updated mine.toml: 3 now expected to fail, 1 to pass" in run.output
    assert (run.status, run.by_case()["broken"]) == (1, "error")
    assert path.read_text().startswith("# Ours.\n")
    assert f"{ID}::test_check[1]" in path.read_text()

    (tmp_path / "pyproject.toml").write_text('[tool.opgold.expectations]\nfile = "mine.toml"\n')
    run = run_opgold("check", "example.py::wrong", "example.py::mended", cwd=tmp_path / "suites")
    assert (run.status, run.by_case()) == (0, {"wrong": "known", "mended": "pass"}), run.output


def test_entries_that_name_no_case_are_reported(tmp_path, path):
    write_suite(tmp_path, SUITE)
    gone = entry("wrong").replace("example", "gone")
    path.write_text(f"format = 1\n{entry('wrnog wrong right[onnxruntime] test_check[1] test_gone')}{gone}")
    by_pytest = run_pytest("suites", "-k", "stray or check", "--opgold-expectations=mine.toml", cwd=tmp_path)
    by_command = run_opgold("check", f"{ID}::right", "--expectations", path, cwd=tmp_path)
    assert by_pytest.by_case() == {"test_check[1]": "known"}
    for run in (by_pytest, by_command):
        assert run.status == 1
        for stray in ("wrnog", "right[onnxruntime]", "test_gone"):
            assert f"mine.toml names {ID}::{stray}, and there is no such case" in run.output
        assert "names suites/gone.py, which did not run and was not found" in run.output
        assert f"names {ID}::wrong" not in run.output
        assert f"names {ID}::test_check" not in run.output


def test_the_command_says_what_it_leaves_out(tmp_path):
    write_suite(tmp_path, SUITE.replace("Suite(cases", 'Suite(runtimes=["litert"], cases'))
    write_suite(
        tmp_path, 'suite = Suite(cases=[Case("a", Onnx("y = Neg(x)"), inputs={"x": 1}, expected={"y": -1})])', "b"
    )
    run = run_opgold("check", "suites", "--runtime", "onnxruntime", cwd=tmp_path)
    assert (run.status, run.record["case"]) == (0, "suites/b.py::a")
    assert f"left out: 6 of the cases, in {ID}." in run.output
    assert "1 check in these suites needs pytest" in run.output


def test_a_file_that_cannot_be_updated_makes_the_run_red(tmp_path, path):
    write_suite(tmp_path, SUITE)
    original = 'format = 1\nexpect = [{runtime = "litert", outcome = "wrong", cases = []}]'
    path.write_text(original)
    run = run_pytest(
        "suites", "-k", "wrong", f"--opgold-expectations={path}", "--opgold-update-expectations", cwd=tmp_path
    )
    assert (run.status, path.read_text()) == (1, original)
    assert "The expectations were not updated" in run.output
