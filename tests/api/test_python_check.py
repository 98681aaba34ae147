"""`opgold.check` and `opgold.Session`, as a script or a notebook uses them."""

import numpy as np
import pytest

import opgold
from opgold import Case, Known, Onnx, OpgoldError, Requires, Suite, Tolerance
from support.lite_runs import converted, model_of
from support.models import write_folder
from support.runs import run_opgold
from support.text_models import parse, save

RELU = "g (float[N] x) => (float[N] y) { y = Relu(x) }"
X, Y = np.float32([-1, 2]), np.float32([0, 2])


def negation(name, y=-1.0, **more):
    return Case(name, Onnx("y = Neg(x)"), inputs={"x": [1.0]}, expected={"y": [y]}, **more)


def test_a_path_is_checked_and_gives_its_outputs(tmp_path):
    results = opgold.check(save(tmp_path / "relu.onnx", RELU), inputs={"x": X})
    (result,) = results
    assert (results.ok, result.outcome, result.verdict, result.golden) == (True, "ok", "pass", "oracle")
    assert result.outputs["y"].tolist() == [0, 2]


@pytest.mark.parametrize("model", [parse(RELU), Onnx("y = Relu(x)")], ids=["proto", "text"])
def test_a_model_in_memory_is_held_against_the_outputs_that_are_given(session, model):
    assert session.check(model, inputs={"x": [-1.0, 2.0]}, expected={"y": Y}).ok
    (wrong,) = results = session.check(model, inputs={"x": X}, expected={"y": Y * 1.01})
    assert (results.ok, wrong.outcome, wrong.golden) == (False, "wrong", "caller")
    assert [(each.output, each.kind, each.cause) for each in wrong.mismatches] == [("y", "values", "data")]
    assert session.check(model, inputs={"x": X}, expected={"y": Y * 1.01}, tolerance=Tolerance(rtol=0.02)).ok


def test_there_is_a_result_for_each_case_and_target(session):
    suite = Suite(cases=[negation("right"), negation("open", 5.0, known=Known("onnxruntime", outcome="wrong"))])
    results = session.check(suite, runtime=["onnxruntime", "onnxruntime:unoptimised"])
    assert [each.verdict for each in results] == ["pass", "pass", "known", "regressed"]
    assert not results.ok


def test_what_was_not_checked_is_never_ok(session):
    random = parse("g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }")
    elsewhere = negation("elsewhere", requires=Requires("a flux capacitor", lambda on: False))
    for unchecked in (random, elsewhere):
        results = session.check([negation("right"), unchecked])
        assert [each.verdict for each in results] == ["pass", "skipped"]
        assert not results.ok
        assert "Not checked" in repr(results)
    assert not session.check(Suite(cases=[elsewhere])).ok
    assert session.check(Suite(cases=[negation("right"), elsewhere])).ok


def test_a_session_sees_what_changed_since_its_last_check(session, tmp_path):
    folder = write_folder(tmp_path / "m", "y = Relu(x)", {"x": X}, {"y": Y})
    assert session.check(folder).ok
    (folder / "model.onnx").write_bytes(Onnx("y = Abs(x)").build({"x": X}).data)
    assert not session.check(folder).ok
    x = X.copy()
    case = Case("c", Onnx("y = Relu(x)"), inputs={"x": x})
    assert session.check(case)[0].outputs["y"].tolist() == [0, 2]
    x[1] = 3
    assert session.check(case)[0].outputs["y"].tolist() == [0, 3]


def test_results_read_well_and_text_stays_text(session, tmp_path):
    results = session.check(save(tmp_path / "<b>.onnx", RELU), inputs={"x": X}, expected={"y": X})
    assert repr(results).startswith("wrong")
    assert "1 of 2" in repr(results[0])
    assert "&lt;b&gt;.onnx" in results._repr_html_()
    assert "<b>" not in results._repr_html_()


@pytest.mark.parametrize(
    ("given", "arguments", "words"),
    [
        ("absent.onnx", {}, "does not exist"),
        ([], {}, "nothing to check"),
        (3, {}, "cannot check"),
        (parse(RELU), {"runtime": "onnxrunime"}, "Did you mean 'onnxruntime'"),
        (parse(RELU), {"inputs": X}, "inputs= takes arrays by name"),
        (parse(RELU), {"tolerance": 0.1}, "takes a Tolerance"),
        (parse(RELU), {"dims": {"M": 3}}, "Unknown dimension"),
        (parse(RELU), {"dims": {"N": -3}}, "whole numbers"),
        (parse(RELU), {"dims": 5}, "dims= takes sizes by name"),
        (parse(RELU), {"shapes": {"x": 3}}, "shapes= takes shapes by name"),
        ([Suite(), parse(RELU)], {}, "could never fail"),
        (negation("c"), {"inputs": {"x": X}}, "say this for themselves"),
    ],
)
def test_bad_usage_raises_with_its_cause(session, given, arguments, words):
    with pytest.raises(OpgoldError, match=words):
        session.check(given, **arguments)


def test_a_format_that_the_runtime_cannot_take_is_bad_usage(tmp_path):
    (tmp_path / "relu.tflite").write_bytes(converted(*model_of("y = Relu(x)", {"x": X})).data)
    run = run_opgold("check", "relu.tflite", "--runtime", "onnxruntime", cwd=tmp_path)
    assert (run.status, run.record["outcome"]) == (2, "error")
    assert "--runtime litert" in run.output


def test_refusing_what_onnx_leaves_undefined_is_not_blamed(session):
    (result,) = session.check(Onnx("y = Div(a, b)"), inputs={"a": [1, 2], "b": [1, 0]})
    assert result.outcome == "unavailable"
    assert "by zero" in result.message


@pytest.mark.parametrize("model", [parse(RELU), Onnx("y = Relu(x)"), Onnx.made_by(lambda: parse(RELU))])
def test_none_for_a_tensor_is_bad_input(session, model):
    results = session.check(model, inputs={"x": None})
    if not isinstance(model, type(parse(RELU))):
        results += session.check(Case("c", model, inputs={"x": None}))
    assert {(each.outcome, each.bad_input) for each in results} == {("error", True)}


def test_models_in_memory_are_told_apart(session):
    assert [each.case for each in session.check([parse(RELU), parse(RELU)])] == ["model", "model-2"]
