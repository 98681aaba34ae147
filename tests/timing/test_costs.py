"""Load time and memory, through real workers. No limit on a time is within the clock's reach."""

import json
import sys

import numpy as np
import pytest

from opgold import Absolute, Onnx, Relative, load_results
from opgold.errors import BadInput
from support.faults import shadow_runtime
from support.models import write_folder
from support.runs import run_opgold, run_pytest, write_suite

NEVER_SLOW = ("--slower-than", "1e6", "--load-slower-than", "1e6", "--seconds", "0.2")
SCRATCH = "suites/ort/conv3d_scratch_memory.py"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is reserved")
# Its answer is one number, reached through a tensor of so many megabytes.
CASE = """
def case(name, megabytes, *budgets):
    model = Onnx("wide = Expand(x, shape)  y = ReduceMax(wide)", constants={"shape": [megabytes, 2**18]})
    return Case(name, model, inputs={"x": [[1.0]]}, expected={"y": [[1.0]]}, budgets=budgets)
"""
# The real runtime, but loading a model with the input `dear` puts the worker's clock forward by an hour.
DEAR_LOAD = """
import importlib, sys, time
from pathlib import Path

sys.path.remove(str(Path(__file__).parent))
del sys.modules["onnxruntime"]
real = importlib.import_module("onnxruntime")
load = real.InferenceSession.__init__

def dear_load(self, *arguments, **options):
    load(self, *arguments, **options)
    if self.get_inputs()[0].name == "dear":
        time.perf_counter = lambda before=time.perf_counter: before() + 3600

real.InferenceSession.__init__ = dear_load
"""


def test_each_kind_of_budget_limits_memory_or_the_load_even_in_a_used_worker(tmp_path):
    write_suite(
        tmp_path,
        CASE
        + """
suite = Suite(cases=[
    case("heavy", 100, Absolute(of="memory", mb=50)),
    case("light", 1, Absolute(of="memory", mb=50), Relative(of="load", at_most=1e9, case="heavy")),
    case("against-light", 100, Relative(of="memory", at_most=2, case="light")),
    case("elsewhere", 100, Absolute(of="memory", mb=50, hardware="iPad13,8")),
])""",
    )
    run = run_opgold("check", "suites", cwd=tmp_path)
    assert run.by_case("outcome") == {"heavy": "slow", "light": "ok", "against-light": "slow", "elsewhere": "ok"}
    timings = run.by_case("timing")
    assert 100 < timings["heavy"][0]["mb"] < 150
    assert [(entry["of"], entry["conclusion"]) for entry in timings["light"]] == [
        ("memory", "within"),
        ("load", "within"),
    ]
    assert timings["elsewhere"][0]["conclusion"] == "not timed"
    assert "the peak memory of 50 MB" in run.by_case("message")["heavy"]

    (results := tmp_path / "results.jsonl").write_text("".join(json.dumps(each) + "\n" for each in run.records))
    row = load_results(results).set_index("case").loc["suites/example.py::heavy"]
    assert (row["timing_of"], row["timing_mb"]) == ("memory", timings["heavy"][0]["mb"])
    run_opgold("report", results, "--out", "page", cwd=tmp_path)
    assert "the peak memory of light" in (tmp_path / "page/report.html").read_text()


def test_recorded_memory_is_kept_apart_from_recorded_time(tmp_path):
    write_suite(tmp_path, CASE + 'suite = Suite(cases=[case("a", 40, Recorded(of="memory"))])')
    assert "Missing peak memory" in run_opgold("check", "suites", cwd=tmp_path).record["message"]
    assert run_pytest("suites", "--opgold-record-budgets", cwd=tmp_path).record["timing"][0]["conclusion"] == "within"
    path = tmp_path / "golden/example/budgets-memory.json"
    stored = json.loads(path.read_text())
    assert 40 < stored["times"][0]["mb"] < 80
    path.write_text(json.dumps({**stored, "times": [{**stored["times"][0], "mb": 20}]}))
    assert run_opgold("check", "suites", cwd=tmp_path).record["outcome"] == "slow"


def test_compare_is_red_for_a_slower_load(tmp_path):
    for name in ("cheap", "dear"):
        write_folder(tmp_path / name, Onnx(f"y = Neg({name})"), {name: np.float32([1.0])})
    flags = ("--slower-than", "1e6", "--seconds", "0.2")
    run = run_opgold("compare", "cheap", "dear", *flags, cwd=tmp_path, env=shadow_runtime(tmp_path, DEAR_LOAD))
    assert (run.status, "1 slower" in run.output.splitlines()) == (1, True), run.output
    assert "the load time of the baseline" in run.records[1]["message"]


@linux_only
def test_compare_is_red_for_memory_that_is_only_reserved():
    sides = ("--baseline", "onnxruntime", "--candidate", "onnxruntime==1.23.2")
    run = run_opgold("compare", SCRATCH, *sides, *NEVER_SLOW)
    assert (run.status, "1 heavier" in run.output.splitlines()) == (1, True), run.output
    assert run.records[1]["verdict"] == "regressed"  # although the suite knows of it
    assert run_opgold("compare", SCRATCH, *sides, *NEVER_SLOW, "--heavier-than", "100").status == 0


@linux_only
def test_a_timed_sweep_finds_the_releases_that_are_worse_than_an_earlier_one():
    sweep = ("sweep", SCRATCH, "--runtime", "onnxruntime", "--time", *NEVER_SLOW, "--releases")
    run = run_opgold(*sweep, "1.22.1,1.23.2,1.31.1")
    assert (run.status, [record["outcome"] for record in run.records]) == (1, ["ok", "slow", "ok"]), run.output
    assert "1.23.2: heavy: " in run.output
    assert {entry["against"] for record in run.records[1:] for entry in record["timing"]} == {"1.22.1"}
    assert "Correct them" not in run.output

    run = run_opgold(*sweep, "1.23.2,1.31.1")
    assert (run.status, "1.31.1: better: " in run.output) == (0, True), run.output
    run = run_opgold(*sweep, "1.31.1")
    assert (run.status, "Nothing was timed" in run.output) == (1, True), run.output


@pytest.mark.parametrize(
    ("flags", "words"), [(("--seconds", "1"), "only with --time"), (("--time", "--jobs", "2"), "--jobs")]
)
def test_a_sweep_refuses_flags_that_it_would_not_follow(flags, words):
    run = run_opgold("sweep", SCRATCH, "--runtime", "onnxruntime", *flags)
    assert (run.status, words in run.output) == (2, True), run.output


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Relative(of="ram", at_most=2, case="a"), "Unknown cost 'ram'"),
        (lambda: Absolute(mb=5), 'needs of="memory"'),
        (lambda: Absolute(of="memory", ms=5), "takes mb="),
        (lambda: Absolute(of="memory"), "mb= must be a number"),
        (lambda: Absolute(of="load", ms=5), "needs hardware="),
    ],
)
def test_a_budget_in_the_wrong_unit_is_refused(make, words):
    with pytest.raises(BadInput, match=words):
        make()
