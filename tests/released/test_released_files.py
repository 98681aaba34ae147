"""What the first release stored still opens, whole. It wrote the files here from example.py.txt: never rewrite them."""

import json
import shutil
from pathlib import Path

import opgold
from opgold.engine.results import Result
from opgold.engine.results_file import ResultsFile
from opgold.report.writers import write_all
from opgold.suite.expectations import Expectations
from opgold.suite.target import Setting
from support.reports import build
from support.runs import run_pytest

HERE = Path(__file__).parent
RESULTS = HERE / "results.jsonl"
RECORDS = [json.loads(line) for line in RESULTS.read_text().splitlines()]


def test_results_keep_every_field():
    for record in RECORDS:
        stamps = {name: record[name] for name in ("format", "run", "time", "harness")}
        assert Result.from_record(record).record() | stamps == record
    assert opgold.load_results(RESULTS)["verdict"].value_counts().to_dict() == {"pass": 4, "known": 2, "skipped": 1}


def test_the_tables_columns_keep_their_places():
    released = """
        case runtime version device place stage outcome verdict emulated observed tracks_bug predates max_error
        fallback_nodes load_s first_run_s peak_memory_mb timing_ms timing_ratio timing_low timing_high timing_limit
        timing_against timing_conclusion signal message issue title fixed_in placement hardware rerun run time file
        conformance
    """
    assert " ".join(opgold.load_results(RESULTS).columns).startswith(" ".join(released.split()))


def test_results_give_a_report_that_is_not_red(tmp_path):
    report = build(RESULTS, baseline=[RESULTS])
    write_all(report, tmp_path)
    assert (report.red, report.warnings, len(report.current), len(report.timings)) == (False, [], 7, 1)
    assert [issue.status for issue in report.issues] == ["reproduces"]


def test_results_can_be_replaced_by_a_new_run(tmp_path):
    file = ResultsFile(Path(shutil.copy(RESULTS, tmp_path)))
    file.begin(1)
    file.close()
    assert file.path.read_text() == ""


def test_expectations_still_apply():
    setting = Setting("onnxruntime", "", "1.32.0", "host", "linux", "x86_64", "A processor")
    entry = Expectations.read(HERE / "expectations.toml").deciding("suites/example.py::listed", setting)
    assert (entry.known.outcome, entry.known.stage) == ("wrong", "compare")


def test_goldens_and_recorded_times_are_neither_stale_nor_unused(tmp_path):
    shutil.copytree(HERE / "golden", tmp_path / "golden")
    (tmp_path / "suites").mkdir()
    shutil.copy(HERE / "example.py.txt", tmp_path / "suites/example.py")
    run = run_pytest("suites", "-k", "not listed", cwd=tmp_path)
    verdicts = dict.fromkeys(("two-outputs", "float16", "integers", "timed"), "pass")
    assert (run.status, run.by_case()) == (0, verdicts | {"known": "known", "elsewhere": "skipped"}), run.output

    # A time counts only on the hardware that it was recorded on.
    there, here = (records[0]["environment"]["hardware"] for records in (RECORDS, run.records))
    times = tmp_path / "golden/example/budgets.json"
    times.write_text(times.read_text().replace(json.dumps(there), json.dumps(here)))
    (timing,) = run_pytest("suites", "-k", "timed", cwd=tmp_path).record["timing"]
    assert (timing["conclusion"], timing["against"]) == ("within", "the recorded 0.005556 ms")
