from opgold import Result
from opgold.suite.outcomes import Outcome, Verdict
from opgold.summary.coverage_table import Cell, coverage, render
from support.runs import run_pytest

MEAN = {"operator": "Mean", "kernel": "MEAN", "dtype": "int8", "reported_in": "RM"}
RESNET = {"network": "ResNet50", "dtype": "float32", "samples": 1000, "reported_s": [None, 0.7]}


def result(tags, outcome="ok", verdict="pass", runtime="onert", **fields):
    return Result("case", runtime, "1", "host", outcome=Outcome(outcome), verdict=Verdict(verdict), tags=tags, **fields)


def test_results_without_its_tags_give_no_table():
    assert render([result({}), result({"operator": "Conv"})]) == []


def test_the_worst_case_speaks_for_a_cell():
    refused = result(MEAN, "refused", "known", message="no\nkernel")
    missing = result(MEAN, "unavailable", "skipped", "luci", message="Install it.")
    (row,) = coverage([result(MEAN), refused, result(MEAN), missing]).operators
    assert row.cells == {
        ("onert 1", "int8"): Cell("gap", "refused (known): no kernel"),
        ("luci 1", "int8"): Cell("not run", "Install it."),
    }


def test_who_needs_an_operator_comes_from_the_networks_that_ran():
    def last_line(*kernels):
        return render([result(MEAN), result(RESNET, details={"operators": dict.fromkeys(kernels, 1)})])[-1]

    assert last_line("MEAN", "PAD").endswith("agrees with the report.")
    assert last_line("PAD").endswith("differs from the report: Mean is in none, and is reported in R.")
    assert coverage([result(MEAN)]).operators[0].needed_by is None


def test_only_right_and_real_runs_are_projected():
    timed = {"measures": {"first_run_s": 0.25}}
    results = [
        result(RESNET, **timed),
        result(RESNET, "wrong", "regressed", "litert", **timed),
        result(RESNET, runtime="luci", emulated=True, **timed),
    ]
    (projection,) = coverage(results).projections
    assert (projection.seconds, projection.reported) == ({"onert 1": 250}, (None, 700))
    assert render(results)[-1].split() == ["ResNet50", "1,000", "-", "12", "min", "4", "min"]


def test_a_run_prints_each_gap_with_its_reason_and_leaves_onnx2tf_alone(workers, tmp_path):
    workers.executor("onert"), workers.executor("litert")
    nothing_installed = {"OPGOLD_LUCI": tmp_path, "OPGOLD_CACHE": tmp_path / "cache"}
    finished = run_pytest("suites/luci/operators.py", "-k", "ArgMax or Mean", env=nothing_installed)
    assert finished.status == 0, finished.output
    for words in (
        "fell back: XNNPACK left ARG_MAX",
        "Mean: unsupported data type",
        "int8 as unsigned",
        "not run: OPGOLD_LUCI is",
    ):
        assert words in finished.output
    assert {record["runtime"] for record in finished.records if record["verdict"] == "skipped"} == {"luci", "onnx2tf"}
    assert not list(tmp_path.glob("cache/environments/*"))
