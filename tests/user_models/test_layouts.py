"""A user's right answers are used, or named as unused."""

import numpy as np
import pytest

from opgold import Case, Known, Onnx, Refusal
from support.models import run_case
from support.text_models import save


def folder_with(root, data, given, answer, model="model.onnx"):
    save(root / model, "g (float[1] x) => (float[1] y) { y = Relu(x) }")
    (root / data).mkdir(parents=True, exist_ok=True)
    for name, value in ((given, 1), (answer, 99)):
        with (root / data / name).open("wb") as file:
            np.save(file, np.float32([value]))
    return root / model


@pytest.mark.parametrize(
    "layout",
    [
        ("test_data_set_0", "input_0.npy", "output_0.npy"),
        ("test_data_set_0", "Input_0.NPY", "Output0.npy"),
        ("test_data_set_0", "x.npy", "y.npy"),
        ("Test-Data-Set0", "input_0.npy", "output_0.npy"),
        (".", "input_0.npy", "output_0.npy"),
        (".", "x.npy", "y.npy", "net.onnx"),
    ],
)
def test_a_near_miss_works_like_the_clean_layout(session, tmp_path, layout):
    results = session.check([folder_with(tmp_path, *layout)]) + session.check(tmp_path)
    assert [(result.outcome, result.golden) for result in results] == [("wrong", "files")] * 2


@pytest.mark.parametrize(
    ("data", "answer"),
    [
        ("test_data_set_0", "expected_0.npy"),
        ("test_data_set_0", "output_0.bin"),
        (".", "golden.npy"),
        (".", "output.raw"),
        ("data", "output_0.npy"),
        ("tests/data", "output_0.npy"),
    ],
)
def test_data_that_is_not_used_is_named(session, tmp_path, data, answer):
    model = folder_with(tmp_path, data, "input_0.npy", answer)
    for given in (model, tmp_path):
        assert f"{tmp_path / data / answer}. Right answers go in" in repr(session.check(given))


def test_a_model_does_not_take_the_data_of_its_neighbour(session, tmp_path):
    folder_with(tmp_path, "test_data_set_0", "input_0.npy", "output_0.npy")
    other = folder_with(tmp_path, "test_data_set_0", "input_0.npy", "output_0.npy", "other.onnx")
    results = session.check(other)
    assert results[0].golden == "oracle"
    assert f"Did not use {tmp_path}/test_data_set_0" in repr(results)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y = LeakyRelu<alhpa=0.1>(x)", "Did you mean 'alpha'"),
        ("y = LeakyRelu<alpha=1>(x)", "as in <alpha=1.0>"),
        ("y = Cast(x)", "needs the attribute 'to'"),
        ("y = Add(x)", "at least 2"),
        ("y = Gelu(x)", "opset=20"),
        ("y = relu(x)", "Did you mean 'Relu'"),
    ],
)
def test_a_typing_mistake_is_not_blamed_on_the_runtime(session, text, words):
    result = run_case(session, Case("c", Onnx(text), inputs={"x": [1.0]}))
    assert (result.outcome, result.bad_input) == ("error", True)
    assert words in result.message


def test_a_model_may_be_invalid_on_purpose(session):
    model, x = Onnx("y = Relu<extra=1>(x)  # no such attribute"), {"x": [1.0]}
    refused = Case("c", model, inputs=x, expected=Refusal(stage="load", message="extra"))
    known = Case(
        "c",
        model,
        inputs=x,
        expected={"y": [1.0]},
        known=Known("onnxruntime", outcome="refused", stage="load", message="extra"),
    )
    assert [run_case(session, case).verdict for case in (refused, known)] == ["pass", "known"]
