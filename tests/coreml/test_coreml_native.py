"""The logic of the macOS path, on coremltools' real Python code over a stand-in for its native binding."""

import json
import shlex
import sys

import numpy as np
import pytest

from opgold import Mil, Onnx, Session, uniform
from opgold.devices.base import Slot
from opgold.extend import Job
from support.coreml_runs import CoreMl
from support.runs import ROOT, run_pytest

USUAL = {
    "macos": [15, 2],
    "required": ["pad", "strides", "dilations", "groups"],
    "unsupported": [],
    "not_worth_it": [],
    "nanoseconds": 2_500_000_000,
    "newest_specification": 10,
    "prediction_fails": False,
    "plan_fails": False,
}
X = {"x": uniform(shape=(1, 1, 3, 4))}
CHAIN = Onnx("a = Tanh(x)  b = Erf(a)  c = Sin(b)  y = Abs(c)")


class Mac(CoreMl):
    def __init__(self, session, folder):
        self.settings, python = folder / "settings.json", folder / "python"
        command = [sys.executable, str(ROOT / "tests/standins/coreml_python.py"), str(self.settings)]
        python.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        python.chmod(0o755)
        super().__init__(session, f"coreml@{python}")

    def set(self, **changes):
        self.settings.write_text(json.dumps(USUAL | changes))


@pytest.fixture(scope="module")
def running_mac(tmp_path_factory):
    if sys.platform == "darwin":
        pytest.skip("on a Mac the suites test the real binding")
    with Session() as session:
        yield Mac(session, tmp_path_factory.mktemp("mac"))


@pytest.fixture
def mac(running_mac):
    running_mac.set()
    return running_mac


def test_types_and_shapes_that_the_binding_lacks_are_carried_across(mac):
    model = Onnx("best = ArgMax<axis=1>(x)  total = ReduceSum<keepdims=0>(x)  y = Mul(x, factor)")
    inputs = {"x": uniform(shape=(2, 3), dtype="float16"), "factor": np.float16(0.5)}
    result = mac.run(model, inputs, compute_units="CPU_ONLY")
    assert (result.outcome, result.runtime, result.emulated) == ("ok", "coreml", False), result.message
    assert result.details == {"minimum_deployment_target": "iOS16", "compute_units": "CPU_ONLY"}
    assert result.placement["accelerator"] is None


def test_a_compiler_error_is_a_refusal_at_load_in_the_compilers_words(mac):
    model = Mil("y = conv(x=x, weight=w)", constants={"w": [[[[2.0]]]]}, edit={"conv": {"pad": None}})
    result = mac.run(model, X, {"y": 0})
    assert (result.outcome, result.stage) == ("refused", "load")
    assert result.message == "Error compiling model: \"Required param 'pad' is missing\"."


def test_a_failed_prediction_is_a_refusal_at_run(mac):
    mac.set(prediction_fails=True)
    result = mac.run(CHAIN, X)
    assert (result.outcome, result.stage) == ("refused", "run")


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"macos": [14, 7]}, {"minimum_deployment_target": "iOS18"}, "iOS18 needs macOS 15, and this is 14"),
        ({"macos": [12, 7]}, {"minimum_deployment_target": "iOS15", "compute_units": "CPU_AND_NE"}, "macOS 13"),
        ({"newest_specification": 6}, {}, "could not reach Core ML"),
    ],
)
def test_what_this_mac_cannot_do_is_not_blamed_on_core_ml(mac, changes, options, words):
    mac.set(**changes)
    result = mac.run(CHAIN, X, **options)
    assert result.outcome == "unavailable"
    assert words in result.message


def test_the_compute_plan_becomes_the_placement(mac):
    mac.set(unsupported=["erf"], not_worth_it=["abs"])
    assert mac.run(CHAIN, X, compute_units="CPU_AND_NE").placement == {
        "accelerator": "NeuralEngine",
        "providers": {
            "NeuralEngine": {"nodes": 2, "partitions": 2, "operators": {"tanh": 1, "sin": 1}},
            "CPU": {"nodes": 2, "partitions": 2, "operators": {"erf": 1, "abs": 1}},
        },
        "reasons": ["erf: not supported by NeuralEngine", "abs: NeuralEngine supports it, but Core ML prefers CPU"],
    }


@pytest.mark.parametrize(("compute_units", "outcome"), [("CPU_AND_NE", "misplaced"), ("ALL", "ok")])
def test_staying_on_the_cpu_is_a_fault_only_if_an_accelerator_was_named(mac, compute_units, outcome):
    mac.set(unsupported=["tanh", "erf", "sin", "abs"])
    assert mac.run(CHAIN, X, compute_units=compute_units).outcome == outcome


@pytest.mark.parametrize(("changes", "words"), [({"macos": [14, 3]}, "macOS 14.4"), ({"plan_fails": True}, "Failed")])
def test_without_a_plan_the_numbers_still_count_and_the_result_says_why(mac, changes, words):
    mac.set(**changes)
    result = mac.run(CHAIN, X)
    assert (result.outcome, result.placement) == ("ok", None)
    assert words in result.details["no_compute_plan"]


def test_timing_takes_core_mls_own_clock_if_it_has_one(mac):
    inputs = {"x": np.ones(2, np.float32)}
    slot = Slot(Job(Mil("y = relu(x=x)").build(inputs), inputs), 2, None)
    assert mac.executor.time([slot]) == [2.5]
    mac.set(nanoseconds=None)
    assert 0 < mac.executor.time([slot])[0] != 2.5
    mac.executor.unload()


def test_the_suite_finds_where_the_rule_and_a_compiler_disagree(mac):
    mac.set(required=["pad", "strides", "dilations"])
    chosen = "(rule_agrees or without-pad or conv-same-iOS15) and not emulated"
    finished = run_pytest("suites/coreml/conv_same_pad.py", "--runtime", mac.target.runtime, "-k", chosen)
    check = "test_opgolds_rule_agrees_with_apples_compiler"
    message = finished.by_case("message")[check]
    assert finished.by_case() == {"conv-same-iOS15": "pass", "without-pad": "known", check: "regressed"}, message
    assert message.count("Core ML ok") == message.count(" with {") == message.count("{'groups': None}") == 4
