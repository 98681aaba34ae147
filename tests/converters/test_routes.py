"""A converter's product runs where the user says, and a wrong result says whose it is."""

from dataclasses import replace

import numpy as np
import pytest

from opgold import Case, Onnx, uniform
from opgold.extend import BadInput
from opgold.suite.target import Runtime
from support.models import write_folder
from support.runs import run_opgold

# onnxsim 0.8 leaves it alone, and ONNX Runtime 1.22 fuses it wrongly.
PADDED = Case(
    "padded",
    Onnx(
        "padded = Pad(x, pads) \n y = MaxPool<kernel_shape=[2, 2], pads=[0, 0, 0, 0]>(padded)",
        constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1]},
    ),
    inputs={"x": uniform(-1, 0, shape=(1, 1, 3, 3))},
)
CLAMPED = Case("clamped", Onnx("y = Mul(x, k)", constants={"k": np.float32([1, 30000])}), inputs={"x": [0.5, 0.25]})


def causes(result):
    return [each["cause"] for each in result.record()["mismatches"]]


def test_a_model_that_is_wrong_as_the_oracle_reads_it_is_the_converters(session):
    (result,) = session.check(CLAMPED, runtime="onnxconverter-common")
    (runner,) = session.check(CLAMPED)
    assert causes(result) == ["converter"]
    assert f"The fault is onnxconverter-common {result.version}'s" in result.message
    assert result.record()["ran_on"] == {"runtime": "onnxruntime", "version": runner.version}


def test_a_converter_that_only_prepares_the_model_is_named_too(session):
    (result,) = session.check(replace(CLAMPED, through="onnxconverter-common"))
    assert (result.runtime, causes(result)) == ("onnxruntime", ["converter"])


def test_a_right_model_that_runs_wrongly_is_the_runtimes(session):
    usual, chosen = session.check(PADDED, runtime=["onnxsim", "onnxsim+onnxruntime==1.22.1"])
    assert (usual.runtime, usual.outcome) == ("onnxsim", "ok")
    assert (chosen.runtime, causes(chosen)) == ("onnxsim+onnxruntime==1.22.1", ["runtime"])
    assert chosen.ran_on == {"runtime": "onnxruntime", "version": "1.22.1"}


def test_the_converter_is_not_accused_of_the_runtimes_fault(tmp_path):
    folder = write_folder(tmp_path / "pool", PADDED.model, PADDED.inputs)
    done = run_opgold("repro", folder, "--runtime", "onnxsim+onnxruntime==1.22.1", "--out", tmp_path / "out")
    assert "because of the runtime that ran what it made" in done.output
    assert not (tmp_path / "out").exists()


def test_a_runtime_that_stops_on_the_product_is_named(session):
    case = Case("max", Onnx("y = Max(x, z)"), inputs=dict.fromkeys("xz", np.int16([1])))
    (result,) = session.check(case, runtime="onnx.version_converter")
    assert (result.outcome, result.stage) == ("refused", "load")
    assert f"It is onnxruntime:unoptimised {result.ran_on['version']} that stopped" in result.notes[-1]


def test_a_product_is_lowered_for_a_runtime_of_another_format(session):
    (result,) = session.check(Case("relu", Onnx("y = Relu(x)"), inputs={"x": [-1.0, 2.0]}), runtime="onnxsim+litert")
    assert (result.outcome, result.ran_on["runtime"]) == ("ok", "litert")


@pytest.mark.parametrize(
    ("text", "version", "python", "runner"),
    [
        ("onnxsim==0.8+cpu", "0.8+cpu", None, "onnxruntime:unoptimised"),
        ("onnxsim==0.8+cpu+coreml:emulated==9.0", "0.8+cpu", None, "coreml:emulated==9.0"),
        ("onnxsim@c++/a+luci/python+onert@b", None, "c++/a+luci/python", "onert@b"),
    ],
)
def test_a_plus_sign_in_a_version_or_a_path_is_no_route(text, version, python, runner):
    runtime = Runtime.parse(text)
    assert (runtime.version, runtime.python, str(runtime.runner), str(runtime)) == (version, python, runner, text)


@pytest.mark.parametrize(
    ("text", "said"),
    [("litert+onert", "a converter before"), ("onnxsim+onnx2tf", "a runtime after"), ("onnxsim+litrt", "'litert'?")],
)
def test_a_bad_route_is_refused(session, text, said):
    with pytest.raises(BadInput, match=said):
        session.check(PADDED, runtime=text)
