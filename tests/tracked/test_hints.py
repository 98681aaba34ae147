"""`check` and `compare` name the tracked reports that may touch a user's model, away from any checkout."""

import numpy as np
import pytest

from opgold import Case, Onnx, Session, uniform
from opgold.formats import convert
from opgold.suite.inputs import materialise
from support.models import write_folder
from support.runs import run_opgold
from support.shipped import to_ort

OLD = "onnxruntime==1.22.1"
PAD_FUSION = "Fixed in 1.32: https://github.com/microsoft/onnxruntime/issues/24737"
NEVER_SLOW = ("--slower-than", "1e6", "--load-slower-than", "1e6", "--seconds", "0.2")
PADDED = Onnx(
    "a = Neg(x)  b = Pad(a, pads)  c = MaxPool<kernel_shape=[3, 3]>(b)  y = Tanh(c)",
    constants={"pads": [0, 0, 2, 2, 0, 0, 2, 2]},
)
POSITIVE = {"x": uniform(0, 1, shape=(1, 2, 5, 5))}


@pytest.fixture(scope="module")
def session():
    with Session() as session:
        yield session


def hints(session, model, inputs, **arguments):
    """For a failure that no report explains: the expected output is nonsense."""
    (result,) = session.check(Case("mine", model, inputs=inputs), **arguments)
    nonsense = {name: np.full_like(value, 77) for name, value in result.outputs.items()}
    return repr(session.check(Case("mine", model, inputs=inputs, expected=nonsense), **arguments))


def test_a_failure_names_its_report_first(tmp_path):
    write_folder(tmp_path / "m", PADDED, POSITIVE)
    run = run_opgold("check", "m", "--runtime", OLD, cwd=tmp_path)
    lines = run.output.partition("Hint: ")[2].splitlines()
    assert run.status == 1
    assert lines[2].strip() == PAD_FUSION


def test_a_model_that_passes_gets_no_hint(tmp_path):
    write_folder(tmp_path / "m", PADDED, {"x": uniform(-1, 0, shape=(1, 2, 5, 5))})
    run = run_opgold("check", "m", "--runtime", OLD, cwd=tmp_path)
    assert (run.status, "Hint" in run.output) == (0, False)


def test_a_release_outside_the_range_is_not_told_of_it(session):
    assert PAD_FUSION in hints(session, PADDED, POSITIVE, runtime=OLD)
    assert "24737" not in hints(session, PADDED, POSITIVE)


def test_every_operator_of_the_report_must_be_there(session):
    assert "24737" not in hints(session, Onnx("y = MaxPool<kernel_shape=[3, 3]>(x)"), POSITIVE, runtime=OLD)


@pytest.mark.parametrize(("dtype", "named"), [("int64", True), ("float32", False)])
def test_the_types_must_be_alike(session, dtype, named):
    text = hints(session, Onnx("y = ReduceSum(x)"), {"x": np.ones(3, dtype)})
    assert ("no upstream report, but opgold's suites/ort/reduce_sum_int64.py" in text) == named


@pytest.mark.parametrize(("mode", "named"), [("reflect", True), ("edge", False)])
def test_the_modes_must_be_alike(session, mode, named):
    model = Onnx(f'y = Pad<mode="{mode}">(x, pads)', constants={"pads": [1, 1]})
    assert ("issues/8265" in hints(session, model, {"x": [1.0, 2, 3]}, runtime=OLD)) == named


def test_a_bug_that_only_changed_its_symptom_is_not_called_fixed(session):
    model = Onnx('y = Pad<mode="reflect">(x, pads)', constants={"pads": [1, 1]})
    text = hints(session, model, {"x": [1.0, 2, 3]}, runtime=OLD)
    assert "No release is known to fix it: https://github.com/microsoft/onnxruntime/issues/8265" in text


def test_an_upgrade_is_told_what_it_brings_and_leaves_and_stays_green(tmp_path):
    write_folder(tmp_path / "m", PADDED, {"x": uniform(-1, 0, shape=(1, 2, 5, 5))})
    for sides, heading in ((["--baseline", OLD], "leave behind"), (["--candidate", OLD], "and not before")):
        run = run_opgold("compare", "m", *sides, *NEVER_SLOW, cwd=tmp_path)
        (block,) = (each for each in run.output.split("Hint: ") if PAD_FUSION in each)
        assert (run.status, heading in block) == (0, True), run.output


def test_a_suite_gets_no_hint():
    run = run_opgold("compare", "suites/ort/pad_max_pool_fusion.py", "--candidate", OLD, *NEVER_SLOW)
    assert (run.status, "Hint" in run.output) == (1, False)


def test_a_tflite_file_is_matched_in_its_own_operators(session, tmp_path):
    inputs = materialise({"x": np.ones((1,) * 6 + (4,), "float32")})
    model = Onnx("p = MatMul(x, w)  y = Tanh(p)", constants={"w": uniform(shape=(4, 2))}).build(inputs)
    (tmp_path / "m.tflite").write_bytes(convert(model, ("tflite",), inputs, {}).read())
    text = repr(session.check(tmp_path / "m.tflite"))
    assert "XNNPACK/issues/11036" in text
    assert "onnxruntime" not in text


def test_an_ort_file_is_matched_too(session, tmp_path):
    model = Onnx('y = Pad<mode="reflect">(x, pads)', constants={"pads": [4, 4]})
    folder = write_folder(tmp_path / "m", model, {"x": [1.0, 2, 3]})
    to_ort(folder / "model.onnx")
    given = {"inputs": {"x": np.ones(3, "float32")}, "expected": {"y": np.ones(11, "float32")}}
    assert "issues/8265" in repr(session.check(folder / "model.ort", **given))


def test_a_converters_reports_are_named(session):
    model = Onnx("y = Mul(x, big)", constants={"big": 20000.0})
    text = repr(session.check(Case("mine", model, inputs={"x": [1.0, 2.0]}), runtime="onnxconverter-common"))
    assert "onnxconverter-common/issues/295" in text


@pytest.mark.parametrize(("operator", "x", "w"), [("Conv", (1, 2, 3, 3), (2, 2, 1, 1)), ("MatMul", (2, 4), (4, 3))])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_saturation_is_named_for_each_form_that_the_quantiser_writes(session, form, operator, x, w):
    constants = {"s": 0.05, "z": np.int8(0), "w": np.ones(w, "int8")}
    text = {
        "QDQ": f"a = DequantizeLinear(q, s, z)  b = DequantizeLinear(w, s, z)  c = {operator}(a, b) "
        "r = QuantizeLinear(c, s, z)",
        "QOperator": f"r = QLinear{operator}(q, s, z, w, s, z, s, z)",
    }[form]
    model = Onnx(f"q = QuantizeLinear(x, s, z)  {text}  y = DequantizeLinear(r, s, z)", constants=constants)
    assert "issues/16105" in hints(session, model, {"x": uniform(shape=x)})
