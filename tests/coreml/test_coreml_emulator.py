"""coreml:emulated evaluates what coremltools really saved, and says what it cannot do."""

import sys

import numpy as np
import pytest

from opgold import Case, Mil, Onnx, Relative, uniform
from opgold.formats.onnx.graphs import read_onnx
from opgold.suite.inputs import materialise
from support.right import right_outputs
from support.runs import run_pytest, write_suite
from support.wheels import need_wheel

X = materialise({"x": uniform(-3, 8, shape=(1, 4, 5, 6))})
CONSTANTS = {
    "w": uniform(shape=(4, 2, 2, 3)),
    "per_channel": uniform(shape=(1, 4, 1, 1)),
    "four": uniform(shape=(4,)),
    "plane": uniform(shape=(5, 6)),
    "zero": 0.0,
    "half": 0.5,
    "one": 1.0,
    "root2": 2**0.5,
    "slope": 1.702,
    "six": 6.0,
}
RELU = Onnx("y = Relu(x)")


def conv(**edit):
    return Mil('y = conv(x=x, weight=w, groups=2, pad_type="same")', constants=CONSTANTS, edit={"conv": edit})


def oracle(text, **constants):
    return right_outputs(read_onnx(Onnx(text, constants=CONSTANTS | constants).build(X)), X)


@pytest.mark.parametrize(
    ("fused", "text"),
    [
        ("silu", "gate = Sigmoid(x)  y = Mul(x, gate)"),
        ("leaky_relu", "small = Mul(x, half)  y = Max(x, small)"),
        ("gelu", "a = Div(x, root2)  b = Erf(a)  c = Add(b, one)  d = Mul(c, half)  y = Mul(d, x)"),
        ("batch_norm", "scaled = Mul(x, per_channel)  y = Add(scaled, per_channel)"),
        ("conv", "c = Conv<group=2>(x, w)  scaled = Mul(c, per_channel)  y = Add(scaled, per_channel)"),
    ],
)
def test_what_the_passes_fuse_is_evaluated(emulated, fused, text):
    model = Onnx(text, constants=CONSTANTS)
    assert [op["type"] for op in emulated.saved_operations(model, X)] == [fused]
    result = emulated.run(model, X)
    assert result.outcome == "ok", result.message


CEIL = "x=x, kernel_sizes=[2, 3], strides=[2, 2], pad_type='custom', pad=[1, 1, 1, 1], ceil_mode=True"
ONNX_CEIL = "kernel_shape=[2, 3], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1"


@pytest.mark.parametrize(
    ("mil", "onnx", "constants"),
    [
        (f"y = max_pool({CEIL})", f"y = MaxPool<{ONNX_CEIL}>(x)", {}),
        (f"y = avg_pool({CEIL})", f"y = AveragePool<{ONNX_CEIL}, count_include_pad=1>(x)", {}),
        (
            "y = layer_norm(x=x, axes=[2, -1], gamma=plane, beta=plane, epsilon=0.5)",
            "y = LayerNormalization<axis=2, epsilon=0.5>(x, plane, plane)",
            {},
        ),
        (
            "y = instance_norm(x=x, gamma=four, beta=four, epsilon=0.5)",
            "y = InstanceNormalization<epsilon=0.5>(x, four, four)",
            {},
        ),
        ("y = band_part(x=x, lower=1, upper=-1)", "y = Trilu(x, k)", {"k": -1}),
        ("y = band_part(x=x, lower=-1, upper=2)", "y = Trilu<upper=0>(x, k)", {"k": 2}),
        (
            "i = reduce_argmax(x=x, axis=2)\n"
            "y = one_hot(indices=i, one_hot_vector_size=5, axis=1, on_value=6.0, off_value=0.5)",
            "i = ArgMax<axis=2, keepdims=0>(x)  y = OneHot<axis=1>(i, depth, values)",
            {"depth": 5, "values": [0.5, 6.0]},
        ),
        ("y = relu6(x=x)", "y = Clip(x, zero, six)", {}),
        (
            "s = square(x=x)\ny = rsqrt(x=s, epsilon=1.0)",
            "s = Mul(x, x) t = Add(s, one) r = Sqrt(t) y = Div(one, r)",
            {},
        ),
        ("y = gelu(x=x, mode='SIGMOID_APPROXIMATION')", "a = Mul(x, slope)  b = Sigmoid(a)  y = Mul(x, b)", {}),
        ("y = pixel_shuffle(x=x, upscale_factor=2)", 'y = DepthToSpace<blocksize=2, mode="CRD">(x)', {}),
        ("y = reshape(x=x, shape=[2, -1, 0, 0])", "y = Reshape(x, shape)", {"shape": [2, 2, 5, 6]}),
        ("a, b = split(x=x, split_sizes=[1, 3], axis=1)", "a, b = Split<axis=1>(x, sizes)", {"sizes": [1, 3]}),
        (
            "a, b = split(x=x, num_splits=2, axis=1)\ny = concat(values=(a, b), axis=1, interleave=True)",
            "y = Gather<axis=1>(x, order)",
            {"order": [0, 2, 1, 3]},
        ),
        (
            "y = conv_transpose(x=x, weight=w, strides=[2, 2], pad_type='same')",
            'y = ConvTranspose<strides=[2, 2], auto_pad="SAME_UPPER">(x, w)',
            {},
        ),
    ],
)
def test_mil_that_the_lowering_never_writes_matches_its_onnx_twin(emulated, mil, onnx, constants):
    result = emulated.run(Mil(mil, constants=CONSTANTS), X, oracle(onnx, **constants))
    assert result.outcome == "ok", result.message


def test_float16_really_rounds_and_overflows(emulated):
    model, inputs = Onnx("y = Mul(x, x)"), {"x": np.array([1 + 2**-12, 300], np.float32)}
    exact, half = (emulated.run(model, inputs, compute_precision=each) for each in ("float32", "float16"))
    assert exact.outcome == "ok"
    assert (half.outcome, half.outputs["y"].dtype, half.outputs["y"].tolist()) == ("wrong", np.float32, [1, np.inf])


def test_float16s_tolerance_goes_only_to_a_program_that_has_float16(emulated):
    nearly = {"y": np.maximum(X["x"], 0) * np.float32(1.001)}
    assert emulated.run(RELU, X, nearly, compute_precision="float16").outcome == "ok"
    assert emulated.run(RELU, X, nearly, compute_precision="float16", pass_pipeline=[]).outcome == "wrong"


def test_it_is_labelled_and_never_timed(emulated):
    case = Case("case", RELU, inputs=X, budgets=[Relative(at_most=1e-9, case="case")])
    (result,) = emulated.session.check(case, runtime="coreml:emulated")
    assert (result.outcome, result.emulated, result.runtime) == ("ok", True, "coreml:emulated")
    assert not result.samples
    assert not result.measures


def test_an_edit_reaches_the_saved_file(emulated):
    edited = conv(pad_type="custom", pad=[1, 0, 0, 2])
    result = emulated.run(edited, X, oracle("y = Conv<group=2, pads=[1, 0, 0, 2]>(x, w)"))
    assert result.outcome == "ok", result.message
    assert "pad" not in emulated.saved_operations(conv(pad=None), X)[0]["parameters"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        *(({name: None}, f"conv y lacks the parameter '{name}'") for name in ("pad", "strides", "dilations", "groups")),
        ({"pad_type": "same_lower"}, "same_lower, which needs iOS16"),
    ],
)
def test_the_rule_refuses_in_its_own_name(emulated, edit, words):
    result = emulated.run(conv(**edit), X, {"y": 0}, minimum_deployment_target="iOS15")
    assert (result.outcome, result.stage) == ("refused", "load")
    assert words in result.message
    assert "opgold's rule" in result.message
    assert "Required param" not in result.message  # Apple's words, which a Known must find only in Apple's answer


@pytest.mark.parametrize(
    ("model", "options", "outcome", "words"),
    [
        (Mil("y = argsort(x=x)"), {}, "unavailable", "lacks the operation argsort"),
        (Mil("y = softmax(x=x)", edit={"softmax": {"axis": None}}), {}, "unavailable", "'axis'"),
        (Mil("y = rellu(x=x)"), {}, "error", "no operation 'rellu'"),
        (Mil("y = split(x=x, num_splits=2, axis=1)"), {}, "error", "gives 2 results"),
        (Mil("y = relu(x=x)", edit={"conv": {"pad": None}}), {}, "error", "Cannot edit conv"),
        (conv(pads=None), {}, "error", "Cannot remove 'pads'"),
        (conv(strides=[2, 2]), {}, "refused", "inconsistent: it declares y as (1, 4, 5, 6)"),
        (conv(), {"compute_units": "NPU"}, "error", "Unknown compute_units 'NPU'. Choices: ALL,"),
        (RELU, {"minimum_deployment_target": "iOS14"}, "error", "Unknown minimum_deployment_target 'iOS14'"),
        (RELU, {"pass_pipeline": "common::noop_elimination"}, "error", "takes a list"),
        (RELU, {"pass_pipeline": ["common::nothing"]}, "error", "common::nothing"),
    ],
)
def test_a_gap_or_a_mistake_is_told_from_a_refusal(emulated, model, options, outcome, words):
    result = emulated.run(model, X, {"y": 0.0}, **options)
    assert result.outcome == outcome, result.message
    assert words in result.message


def test_coremltools_noise_is_kept_with_a_failure_and_off_the_terminal(tmp_path):
    need_wheel("coremltools")
    source = """
        def case(name, **fields):
            return Case(name, Mil("y = abs(x=x)"), inputs={"x": [-1.0]}, **fields)

        known = Known("coreml:emulated", outcome="wrong")
        cases = [case("right", expected={"y": [1.0]}), case("wrong", expected={"y": [2.0]}, known=known)]
        suite = Suite(runtimes=["coreml", "coreml:emulated"], cases=cases)
        """
    finished = run_pytest(write_suite(tmp_path, source), "-s", "-k", "emulated or right", cwd=tmp_path)
    assert finished.status == 0, finished.output
    real, right, wrong = finished.records
    noise = ["passes/s"]
    if sys.platform != "darwin":
        noise.append("Failed to load _MLModelProxy")
        assert (real["runtime"], real["verdict"]) == ("coreml", "skipped")
        assert "only on a Mac" in finished.output
    assert "log" not in right
    for text in noise:
        assert text in wrong["log"]
        assert text not in finished.output
