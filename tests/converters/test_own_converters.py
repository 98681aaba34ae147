"""opgold's own converters keep what a model says, and their limits are never put down to the runtime."""

import numpy as np
import pytest

from opgold import Case, Known, Onnx, Refusal, Suite, uniform
from support.lite_runs import converted, model_of
from support.models import write_folder
from support.runs import run_opgold
from support.wheels import need_wheel

X = {"x": np.float32([[3, 1, 2]])}
HARDMAX = Onnx("y = Hardmax(x)")
UNARY = "Abs Ceil Cos Elu Exp Floor HardSwish LeakyRelu LeakyRelu<alpha=0.3> Neg Round Sin"
IMAGE = {"x": uniform(-4, 4, shape=(2, 3, 4, 5))}


@pytest.mark.parametrize(
    ("runtime", "wheel", "real"),
    [("litert", "ai-edge-litert", "onnx2tf"), ("coreml:emulated", "coremltools", "onnxruntime:coreml")],
)
def test_a_refusal_is_not_the_runtimes_and_names_the_real_converter(session, runtime, wheel, real):
    need_wheel(wheel)
    results = session.check(Case("hardmax", HARDMAX, inputs=X), runtime=runtime)
    assert (results[0].outcome, results[0].verdict, results.ok) == ("unavailable", "skipped", False)
    assert "not of the runtime" in results[0].message
    assert f"--runtime {real}" in results[0].message


def test_suites_that_took_it_for_a_refusal_stay_green_and_one_that_can_never_run_is_red(session):
    refused = {"stage": "convert", "message": "this operator is not handled"}
    cases = [
        Case("known", HARDMAX, inputs=X, known=[Known("litert", outcome="refused", **refused)]),
        Case("expected", HARDMAX, inputs=X, expected=Refusal(**refused)),
        Case("never", HARDMAX, inputs=X),
    ]
    results = session.check(Suite(runtimes=["litert"], cases=cases))
    assert [result.verdict for result in results] == ["known", "pass", "error"]
    assert {result.outcome for result in results} == {"unavailable"}


def test_an_expectations_file_that_lists_it_as_a_refusal_stays_green(tmp_path):
    write_folder(tmp_path / "hardmax", HARDMAX, X)
    (tmp_path / "known.toml").write_text(
        'format = 1\n[[expect]]\nruntime = "litert"\noutcome = "refused"\nstage = "convert"\n'
        'message = "this operator is not handled."\ncases = ["hardmax"]\n'
    )
    done = run_opgold("check", "hardmax", "--runtime", "litert", "--expectations", "known.toml", cwd=tmp_path)
    assert (done.status, done.record["verdict"]) == (0, "known"), done.output


@pytest.mark.parametrize(
    ("text", "padding"),
    [
        ('y = Conv<auto_pad="SAME_UPPER", strides=[5, 5]>(x, w)', "SAME"),
        ('y = Conv<auto_pad="SAME_LOWER", strides=[5, 5]>(x, w)', "SAME"),
        ('y = MaxPool<auto_pad="SAME_UPPER", kernel_shape=[1, 1]>(x)', "SAME"),
        ('y = AveragePool<auto_pad="SAME_UPPER", kernel_shape=[1, 1], count_include_pad=1>(x)', "SAME"),
        ("y = Conv<strides=[5, 5]>(x, w)", "VALID"),
    ],
)
def test_padding_that_adds_nothing_keeps_its_name(text, padding):
    need_wheel("ai-edge-litert")
    from ai_edge_litert import schema_py_generated as schema

    model, inputs = model_of(text, IMAGE, constants={"w": uniform(shape=(2, 3, 2, 2))} if "w)" in text else {})
    (operator,) = schema.ModelT.InitFromPackedBuf(converted(model, inputs).data).subgraphs[0].operators
    assert operator.builtinOptions.padding == getattr(schema.Padding, padding)


@pytest.mark.parametrize("runtime", ["litert", "litert:reference"])
def test_elementwise_operators_are_right(session, runtime):
    lines = [f"y{index} = {operator}(x)" for index, operator in enumerate(UNARY.split())]
    lines += [f"{name.lower()} = {name}(p)" for name in ("Log", "Reciprocal", "Sqrt")]
    lines += [f"{name.lower()} = {name}(p, row)" for name in ("Div", "Max", "Min", "Pow")]
    lines += ["q = QuantizeLinear(p, scale) d = DequantizeLinear(q, scale) s = Sqrt(d) z = QuantizeLinear(s, scale)"]
    model = Onnx("\n".join(lines), constants={"row": uniform(1, 3, shape=(5,)), "scale": np.float32(0.02)})
    inputs = {**IMAGE, "p": uniform(0.1, 4, shape=(2, 3, 4, 5))}
    results = session.check(Case("all", model, inputs=inputs), runtime=runtime)
    assert results.ok, results


def to_float16(model):
    from onnxruntime.transformers import float16

    return float16.convert_float_to_float16(model, keep_io_types=True)


def backwards(model):
    nodes = list(model.graph.node)[::-1]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


@pytest.mark.parametrize(
    ("runtime", "wheel", "options"),
    [
        ("function:onnxruntime+coreml:emulated", "coremltools", {"function": to_float16, "precision": "float16"}),
        ("function+litert", "ai-edge-litert", {"function": backwards}),
    ],
)
def test_unsorted_nodes_are_lowered(session, runtime, wheel, options):
    need_wheel(wheel)
    case = Case("unsorted", Onnx("a = Relu(x) y = Tanh(a)"), inputs=IMAGE, options=options)
    results = session.check(case, runtime=runtime)
    assert results.ok, results
