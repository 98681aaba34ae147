"""Each converter makes a right model, takes its options, and has a script that shows its failures."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from opgold import Case, Onnx, uniform
from opgold.sources.tests import case_test
from opgold.suite.target import Runtime, Target
from opgold.triage.repro.script import write_script
from support.models import write_folder
from support.runs import run_opgold, run_pytest

NETWORK = Case(
    "network",
    Onnx(
        "c = Conv(x, w) same = Identity(c) r = Relu(same) y = ReduceMean<axes=[1]>(r)",
        constants={"w": uniform(0, 1, shape=(4, 3, 3, 3))},
    ),
    inputs={"x": uniform(0, 1, shape=(1, 3, 6, 7))},
)


def operators(model):
    return [node.op_type for node in model.graph.node]


def swap_relu(model):
    for node in model.graph.node:
        if node.op_type == "Relu":
            node.CopyFrom(onnx.helper.make_node("Neg", node.input, node.output))
    return model


@pytest.mark.parametrize(
    ("runtime", "options", "made"),
    [
        ("onnxsim", {}, lambda model: "Identity" not in operators(model)),
        ("onnxsim", {"perform_optimization": False}, lambda model: "Identity" in operators(model)),
        ("onnxslim", {}, lambda model: "Identity" not in operators(model)),
        ("onnxscript", {"num_iterations": 1}, lambda model: "Identity" not in operators(model)),
        ("onnx.version_converter", {"opset": 19}, lambda model: model.opset_import[0].version == 19),
        ("onnxconverter-common", {"keep_io_types": False}, lambda model: "Cast" not in operators(model)),
        ("onnxruntime.saved", {}, lambda model: "FusedConv" in operators(model)),
        ("onnxruntime.saved", {"optimization_level": "basic"}, lambda model: operators(model)[:2] == ["Conv", "Relu"]),
        ("onnxruntime.saved:ort", {}, None),
        ("onnxruntime.quantization", {"quant_format": "QOperator"}, lambda model: "QLinearConv" in operators(model)),
        ("onnxruntime.quantization:dynamic", {"weight_type": "QUInt8"}, lambda m: "ConvInteger" in operators(m)),
    ],
)
def test_it_converts_as_told_and_its_script_does_the_same(session, tmp_path, runtime, options, made):
    run = session.engine.run(case_test(replace(NETWORK, options=options)), Target(Runtime.parse(runtime)))
    assert run.ok, run.seen
    (tmp_path / "model.onnx").write_bytes(run.data.model.read())
    write_script(tmp_path, session.engine, run)
    done = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert done.stdout.endswith("Right.\n"), done.stderr
    for product in (run.conversion.product.model.read(), next(tmp_path.glob("made.*")).read_bytes()):
        assert made(onnx.load_from_string(product)) if made else product[4:8] == b"ORTM"


def test_a_saved_model_is_loaded_by_the_release_that_saved_it(session):
    (result,) = session.check(NETWORK, runtime="onnxruntime.saved:ort==1.22.1")
    assert (result.outcome, result.version, result.ran_on["version"]) == ("ok", "1.22.1", "1.22.1")


def test_a_converters_refusal_has_a_script_too(tmp_path):
    folder = write_folder(tmp_path / "gelu", Onnx("y = Gelu(x)", opset=20), {"x": np.float32([1, 2])})
    arguments = ["--runtime", "onnx.version_converter", "--option", "opset=11", "--runs", "1"]
    done = run_opgold("repro", folder, *arguments, "--out", tmp_path / "out")
    assert done.status == 0, done.output
    assert "The script fails on onnx.version_converter" in done.output


def wraps_its_error(model):
    raise RuntimeError("a pass failed") from KeyError("the weight")


def test_a_refusal_names_the_error_that_the_converter_wrapped(session):
    (result,) = session.check(replace(NETWORK, options={"function": wraps_its_error}), runtime="function")
    assert result.outcome == "refused"
    assert "RuntimeError: a pass failed, caused by KeyError: 'the weight'" in result.message


def test_a_users_function_is_a_converter_with_its_packages_releases(session):
    case = replace(NETWORK, options={"function": swap_relu})
    results = session.check(case, runtime=["function:onnx", "function:onnx==1.17.0"])
    assert [(each.runtime, each.version) for each in results] == [
        ("function:onnx", onnx.__version__),
        ("function:onnx", "1.17.0"),
    ]
    assert [each.mismatches[0].cause for each in results] == ["converter"] * 2


def test_a_function_in_a_file_gets_a_script_and_a_suite_that_need_no_file(tmp_path):
    source = tmp_path / "mine.py"
    source.write_text(
        'from __future__ import annotations\nNEW = "Abs"\n'
        "def edit(model: Unknown):\n    model.graph.node[0].op_type = NEW\n    return model\n"
        'if __name__ == "__main__":\n    raise SystemExit("not this")\n'
    )
    folder = write_folder(tmp_path / "relu", Onnx("y = Relu(x)"), {"x": np.float32([-1, 2])})
    arguments = ["--runtime", "function:numpy", "--option", f"function={source}:edit", "--runs", "1"]
    done = run_opgold("repro", folder, *arguments, "--out", tmp_path / "out")
    assert done.status == 0, done.output
    source.unlink()
    (tmp_path / "out").rename(tmp_path / "suites")
    assert run_pytest("suites/suite.py", cwd=tmp_path).record["verdict"] == "known"


def uses_a_helper(model):
    return swap_relu(model)


def forgets(model):
    model.doc_string = "edited"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "takes a function"),
        ({"function": lambda model: model}, "takes a function"),
        ({"function": uses_a_helper}, "cannot use swap_relu"),
        ({"function": forgets}, "must return the converted model"),
        ({"function": "nowhere.py:edit"}, "Cannot read nowhere.py:edit"),
        ({"function": f"{__file__}:swap"}, "Did you mean 'swap_relu'"),
        ({"function": swap_relu, "precision": "half"}, "precision takes"),
    ],
)
def test_a_function_that_cannot_be_used_is_the_users_mistake(session, options, said):
    (result,) = session.check(replace(NETWORK, options=options), runtime="function")
    assert result.bad_input
    assert said in result.message
