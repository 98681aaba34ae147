"""Budgets through real workers. Every limit is out of the clock's reach, a millionfold one way or the other."""

import json

import numpy as np
import pytest

from opgold import Onnx, uniform
from opgold.devices.host_device import host_hardware
from support.faults import FAULTY, shadow_runtime
from support.models import write_folder
from support.runs import run_opgold, run_pytest, write_suite

CASE = """
def case(name, *budgets, y=-1.0, **more):
    return Case(name, Onnx("y = Neg(x)"), inputs={"x": [1.0]}, expected={"y": [y]}, budgets=budgets, **more)
"""
NEVER_SLOW = ("--slower-than", "1e6", "--load-slower-than", "1e6", "--seconds", "0.2")


def test_each_kind_of_budget(tmp_path):
    here = host_hardware().model
    write_suite(
        tmp_path,
        CASE
        + f"""
slow = Known("onnxruntime", outcome="slow")
suite = Suite(cases=[
    case("base"),
    case("within", Relative(at_most=1e6, case="base")),
    case("past", Relative(at_most=1e-6, runtime="onnxruntime:unoptimised")),
    case("known", Relative(at_most=1e-6, case="base"), known=slow),
    case("fixed", Relative(at_most=1e6, case="base"), known=slow),
    case("only-measured", Relative(at_most=None, case="base", seconds=0.1)),
    case("wrong", Relative(at_most=1e6, case="base"), y=1.0),
    case("against-wrong", Relative(at_most=1e6, case="wrong")),
    case("this-hardware", Absolute(ms=1e-9, hardware={here!r})),
    case("other-hardware", Absolute(ms=1e-9, hardware="iPad13,8")),
    case("other-release", Relative(at_most=1e-6, case="base", on="onnxruntime<1.0")),
])""",
    )
    run = run_pytest("suites", "--benchmark-json=bench.json", cwd=tmp_path)
    timings = run.by_case("timing")
    conclusions = {name: timing and timing[0]["conclusion"] for name, timing in timings.items()}
    assert {name: (verdict, conclusions[name]) for name, verdict in run.by_case().items()} == {
        "base": ("pass", None),
        "within": ("pass", "within"),
        "past": ("regressed", "slow"),
        "known": ("known", "slow"),
        "fixed": ("fixed", "within"),
        "only-measured": ("pass", "measured"),
        "wrong": ("regressed", None),
        "against-wrong": ("error", None),
        "this-hardware": ("regressed", "slow"),
        "other-hardware": ("pass", "not timed"),
        "other-release": ("pass", None),
    }
    assert "not timed: the budget is for iPad13,8" in run.output
    assert {"load_s", "first_run_s", "peak_memory_mb"} <= run.by_case("measures")["within"].keys()

    (within,) = timings["within"]
    benchmarks = {each["name"]: each for each in json.loads((tmp_path / "bench.json").read_text())["benchmarks"]}
    benchmark = benchmarks["within[onnxruntime]"]
    assert benchmark["stats"]["rounds"] == within["rounds"]
    assert benchmark["stats"]["median"] * 1000 == pytest.approx(within["ms"])
    assert (benchmark["extra_info"]["device"], benchmark["extra_info"]["hardware"]) == ("host", here)
    assert "wrong[onnxruntime]" not in benchmarks


def test_pytest_benchmark_compares_saved_runs_and_is_optional(tmp_path):
    write_suite(tmp_path, CASE + 'suite = Suite(cases=[case("a"), case("b", Relative(at_most=1e6, case="a"))])')
    assert run_pytest("suites", "--benchmark-save=before", cwd=tmp_path).status == 0
    run = run_pytest("suites", "--benchmark-compare", cwd=tmp_path)
    assert "b[onnxruntime] (0001_before)" in run.output
    for flags in (["-p", "no:benchmark"], ["-n", "2"]):
        run = run_pytest("suites", *flags, cwd=tmp_path)
        assert (run.status, run.by_case("stage")["b"]) == (0, "time"), run.output


def test_a_recorded_time_belongs_to_its_hardware_and_its_case(tmp_path):
    source = CASE + 'suite = Suite(cases=[case("a", Recorded(at_most=1e6))])'
    write_suite(tmp_path, source)
    assert "Missing time" in run_opgold("check", "suites", cwd=tmp_path).record["message"]
    assert run_pytest("suites", "--opgold-record-budgets", cwd=tmp_path).record["timing"][0]["conclusion"] == "within"
    path = tmp_path / "golden/example/budgets.json"
    stored = json.loads(path.read_text())

    def check_with(**changes):
        path.write_text(json.dumps({**stored, "times": [{**stored["times"][0], **changes}]}))
        return run_opgold("check", "suites", cwd=tmp_path).record

    assert check_with(ms=1e-15)["outcome"] == "slow"
    assert check_with(ms=1e-15, hardware="another")["timing"][0]["conclusion"] == "not timed"
    assert "Stale time" in check_with(inputs="other")["message"]


def test_a_crash_while_timing_costs_one_case(tmp_path):
    timed = 'faulty("abort_in_rerun", repeat=1, budgets=Relative(at_most=1e6, case="b"))'
    write_suite(tmp_path, f'{FAULTY}suite = Suite(cases=[{timed}, faulty("b")])')
    run = run_opgold("check", "suites", cwd=tmp_path, env=shadow_runtime(tmp_path))
    assert [(r["outcome"], r["stage"]) for r in run.records] == [("crash", "time"), ("ok", "compare")]


def test_compare_says_what_broke_and_what_was_fixed():
    suites = [f"suites/ort/{name}.py" for name in ("pad_max_pool_fusion", "relu_clip_double", "max_fp16_nan")]
    run = run_opgold("compare", *suites[:1], "--baseline", "onnxruntime==1.31.1", *NEVER_SLOW)
    assert (run.status, [record["outcome"] for record in run.records]) == (0, ["wrong", "ok"])
    assert run.output.splitlines()[-1] == "1 fixed"
    run = run_opgold("compare", *suites[:1], "--candidate", "onnxruntime==1.31.1", *NEVER_SLOW)
    assert (run.status, [record["verdict"] for record in run.records]) == (1, ["pass", "regressed"])
    assert "timing" not in run.records[1]
    assert run_opgold("compare", suites[1]).output.splitlines()[-1] == "1 still fails"
    run = run_opgold("compare", suites[2], "--baseline", "onnxruntime==1.22.1", *NEVER_SLOW)
    assert (run.status, run.records[1]["timing"][0]["conclusion"]) == (0, "within")


def test_compare_holds_a_second_model_to_the_firsts_answer_unless_asked_not_to(tmp_path):
    for name, weight in (("a", 2.0), ("b", 2.1)):
        write_folder(tmp_path / name, Onnx("y = Mul(x, w)", constants={"w": weight}), {"x": uniform(shape=(4,))})
    run = run_opgold("compare", "a", "b", *NEVER_SLOW, cwd=tmp_path)
    assert (run.status, run.by_case("outcome")) == (1, {"a": "ok", "b": "wrong"})
    run = run_opgold("compare", "a", "b", "--time-only", *NEVER_SLOW, cwd=tmp_path)
    assert (run.status, run.by_case("outcome")) == (0, {"a": "ok", "b": "ok"})
    assert "outputs were not checked" in run.output


def test_compare_tries_the_second_model_on_every_data_set(tmp_path):
    for name, text in (("old", "y = Relu(x)"), ("new", "y = Abs(x)")):
        for data_set, x in enumerate((1.0, -1.0)):
            write_folder(tmp_path / name, text, {"x": [x]}, data_set=data_set)
    run = run_opgold("compare", "old", "new", *NEVER_SLOW, cwd=tmp_path)
    assert (run.status, run.by_case("outcome")) == (1, {"old": "ok", "new": "wrong"})
    assert "test_data_set_1" in run.output


def test_compare_is_red_when_it_showed_nothing_and_ignores_a_cases_own_budget(tmp_path):
    slow = 'case("b", Relative(at_most=1e-6, case="a"), known=Known("onnxruntime", outcome="slow"))'
    new = 'Case("new", Onnx("y = Neg(x)", opset=21), inputs={"x": [1.0]}, expected={"y": [-1.0]})'
    path = write_suite(tmp_path, CASE + f'suite = Suite(cases=[case("a"), {slow}, {new}])')
    assert run_opgold("compare", f"{path}::b", *NEVER_SLOW).status == 0
    assert run_opgold("compare", f"{path}::new", "--runtime", "onnxruntime==1.17.3").status == 1
    assert run_opgold("compare", f"{path}::a", "--time-only", "--runtime", "onnxsim").status == 1


def test_compare_works_without_the_oracle_and_says_so(tmp_path):
    text = "y = com.microsoft.MurmurHash3<positive=0, seed={}>(x)"
    for seed in (1, 2):
        model = Onnx(text.format(seed), domains={"com.microsoft": 1}, outputs={"y": "int32[2]"})
        write_folder(tmp_path / f"seed{seed}", model, {"x": np.int32([3, 4])})
    run = run_opgold("compare", "seed1", "--baseline", "onnxruntime:unoptimised", *NEVER_SLOW, cwd=tmp_path)
    assert (run.status, [record["outcome"] for record in run.records]) == (0, ["ok", "ok"])
    assert "compared with the baseline's outputs" in run.output
    assert run_opgold("compare", "seed1", "seed2", cwd=tmp_path).records[1]["details"]["change"] == "differs"


def test_compare_calls_a_runtime_that_sleeps_slow(tmp_path):
    # 20 ms of sleep against microseconds of work: no load on the machine can reverse that.
    for name in ("quick", "sleep_in_run"):
        write_folder(tmp_path / name, f"y = Neg({name})", {name: [1.0]})
    env = shadow_runtime(tmp_path)
    run = run_opgold("compare", "quick", "sleep_in_run", "--time-only", "--seconds", "60", cwd=tmp_path, env=env)
    assert (run.status, run.records[1]["outcome"], run.output.splitlines()[-1]) == (1, "slow", "1 slower")
    run = run_opgold("compare", "sleep_in_run", "quick", "--time-only", "--seconds", "60", cwd=tmp_path, env=env)
    assert (run.status, run.output.splitlines()[-1]) == (0, "1 faster")
