"""Hints find a bug in a model that is not the suite's, and leave out the reports that cannot be the cause."""

from dataclasses import replace

import numpy as np
import pytest

from opgold import Case, Onnx, Session, uniform
from opgold.engine.results import Result
from opgold.formats import convert
from opgold.sources.paths import find_tests
from opgold.sources.tests import case_test
from opgold.suite.inputs import materialise
from opgold.suite.outcomes import Outcome, Verdict
from opgold.tracked.hints import after_failure, before_upgrade
from support.models import write_folder
from support.shipped import make_packages, to_ort

NORM = """
    mean = ReduceMean<axes=[-1]>(x)  centred = Sub(x, mean)  square = Pow(centred, two)
    variance = ReduceMean<axes=[-1]>(square)  safe = Add(variance, tiny)  spread = Sqrt(safe)
    unit = Div(centred, spread)  scaled = Mul(unit, scale)  normal = Add(scaled, scale)
"""
CONSTANTS = {"two": 2.0, "tiny": 1e-5, "scale": [1.0] * 5, "pads": [0, 0, 2, 2, 0, 0, 2, 2]}
IMAGE = {"x": uniform(1, 2, shape=(1, 2, 5, 5))}
PADDED = "a = Neg(x)  b = Pad(a, pads)  y = MaxPool<kernel_shape=[3, 3]>(b)"


@pytest.fixture(scope="module")
def session():
    with Session() as session:
        yield session


def model_of(text):
    constants = {name: value for name, value in CONSTANTS.items() if name in text}
    return Case("mine", Onnx(text, constants=constants, opset=17), inputs=IMAGE)


def failed(runtime, version, **fields):
    """For the targets that are too large to install here. Hints read nothing but the model and the result."""
    return replace(Result("mine", runtime, version, "host", "compare", Outcome.WRONG, Verdict.REGRESSED), **fields)


def told(text, *target, **fields):
    return "\n".join(after_failure(case_test(model_of(text)), failed(*target, **fields)))


def first_hint(results):
    return repr(results).partition("Hint: ")[2].splitlines()[2]


def test_the_cause_comes_before_the_patterns_that_every_network_has(session):
    assert "issues/24737" in first_hint(session.check(model_of(NORM + PADDED), runtime="onnxruntime==1.22.1"))


def test_an_operator_that_only_shows_the_bug_need_not_be_there(session):
    inputs = {"condition": [True, False], "a": [-0.0, 1.0], "b": [1.0, 2.0]}
    case = Case("mine", Onnx("chosen = Where(condition, a, b)  y = Div(b, chosen)"), inputs=inputs)
    assert "issues/32191" in first_hint(session.check(case))


def test_a_refusal_is_known_by_its_words_whatever_the_operators(session):
    model = Onnx("features = Tanh(x)  y = Abs(features)", outputs=dict.fromkeys(["features", "y"], "float[1, 2, 5, 5]"))
    results = session.check(Case("mine", model, inputs=IMAGE), runtime="onnxconverter-common")
    assert "matched by its message" in first_hint(results)


def test_wrong_values_are_not_blamed_on_a_refusal():
    text = told(NORM + "y = Tanh(normal)", "onnxruntime", "1.32.0")
    assert "layer_norm_exponent.py" in text
    assert "issues/31147" not in text


def test_a_model_that_has_loaded_is_not_warned_that_it_may_not():
    test = case_test(model_of(NORM + "y = Tanh(normal)"))
    right = failed("onnxruntime", "1.32.0", outcome=Outcome.OK, verdict=Verdict.PASS)
    refused = replace(right, outcome=Outcome.REFUSED, stage="load")
    assert "issues/31147" in "".join(before_upgrade((test, right), (test, refused)))
    assert "issues/31147" not in "".join(before_upgrade((test, right), (test, right)))


@pytest.mark.parametrize(
    ("text", "runtime", "version", "report", "named"),
    [
        (PADDED, "onnxruntime:unoptimised", "1.22.1", "issues/24737", False),
        (PADDED, "onnxruntime:xnnpack", "1.22.1", "issues/24737", True),
        ("y = Cos(x)", "litert", "2.2.0", "issues/9020", True),
        ("y = Cos(x)", "litert:builtin", "2.2.0", "issues/9020", False),
        ("y = Min(x, two)", "litert:xnnpack", "2.2.0", "issues/120293", True),
        ("p = Pow(x, two)  y = Sqrt(p)", "coreml", "9.0", "pow2_sqrt.py", True),
    ],
)
def test_a_variant_has_the_reports_of_the_passes_and_kernels_that_it_uses(text, runtime, version, report, named):
    assert (report in told(text, runtime, version)) == named


@pytest.mark.parametrize(
    ("runtime", "version", "fields"),
    [
        ("onnxslim", "0.1.93", {"ran_on": {"runtime": "onnxruntime", "version": "1.22.1"}}),
        ("onnxruntime:qnn", "2.4.0", {"environment": {"onnxruntime": "1.22.1"}}),
    ],
)
def test_a_release_of_the_runtime_beneath_is_named_as_its_own(runtime, version, fields):
    assert "Fixed in onnxruntime 1.32: " in told(PADDED, runtime, version, **fields)


def test_a_module_is_not_told_of_every_report_of_the_runtime_behind_its_exporter():
    test = replace(find_tests(["suites/pytorch/routes.py"]).tests[0], may_skip=False)
    result = failed("torch.onnx", "2.13.0", ran_on={"runtime": "onnxruntime", "version": "1.32.0"})
    text = "\n".join(after_failure(test, result))
    assert "Only on onnxscript before" in text
    assert "microsoft/onnxruntime/" not in text


def test_a_package_is_not_told_of_the_passes_that_it_has_behind_it(tmp_path):
    tests = find_tests([str(make_packages(tmp_path))]).tests
    assert tests
    assert not [line for test in tests for line in after_failure(test, failed("coreml:emulated", "9.0"))]


def test_a_damaged_file_costs_only_its_hints(tmp_path):
    inputs = materialise(IMAGE)
    whole = convert(model_of("y = Cos(x)").model.build(inputs), ("tflite",), inputs, {}).read()
    (path := tmp_path / "m.tflite").write_bytes(whole)
    (test,) = find_tests([str(path)]).tests
    found = set()
    for at in range(0, len(whole), 4):
        path.write_bytes(whole[:at] + b"\x09\0\0\0" + whole[at + 4 :])
        found.add("issues/9020" in "".join(after_failure(test, failed("litert", "2.2.0"))))
    assert found == {True, False}


def test_an_ort_file_is_matched_by_what_its_fused_operators_were(tmp_path):
    model = Onnx(
        """
        q = QuantizeLinear(x, step, zero)  d = DequantizeLinear(q, step, zero)  s = Softmax(d)
        r = QuantizeLinear(s, step, zero)  y = DequantizeLinear(r, step, zero)
        """,
        constants={"step": np.float32(1 / 256), "zero": np.int8(-128)},
    )
    (path,) = to_ort(write_folder(tmp_path / "m", model, IMAGE) / "model.onnx")
    (test,) = find_tests([str(path)]).tests
    assert b"QLinearSoftmax" in path.read_bytes()
    assert "issues/29727" in "".join(after_failure(test, failed("onnxruntime", "1.22.1")))


def test_an_operator_that_a_title_names_as_the_effect_need_not_be_there():
    assert "issues/22557" in told("s = Sigmoid(x)  y = Log(s)", "onnxruntime", "1.22.1")


@pytest.mark.parametrize("outputs", [("y",), ("x", "y")])
def test_an_input_that_is_an_output_counts_as_an_operator(outputs):
    case = Case("mine", Onnx("y = Tanh(x)", outputs=dict.fromkeys(outputs, "float[1, 2, 5, 5]")), inputs=IMAGE)
    text = "".join(after_failure(case_test(case), failed("onnxruntime", "1.22.1")))
    assert ("issues/21922" in text) == ("x" in outputs)
