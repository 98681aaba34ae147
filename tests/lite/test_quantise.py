import numpy as np
import onnx
import pytest

from opgold import uniform
from opgold.extend import BadInput
from opgold.zoo import quantise, quantise_input, trace
from support.lite_runs import model_of
from support.right import right_outputs

MODEL, INPUTS = model_of(
    """
    c = Conv<pads=[1,1,1,1]>(x, w, b)
    r = Relu(c)
    p = MaxPool<kernel_shape=[2,2]>(r)
    a = Add(p, offset)
    j = Concat<axis=1>(p, a)
    m = GlobalAveragePool(j)
    f = Flatten(m)
    logits = Gemm(f, dense)
    y = Softmax(logits)
    """,
    {"x": uniform(-1, 2, shape=(2, 3, 6, 7))},
    constants={
        "w": uniform(shape=(4, 3, 3, 3)),
        "b": uniform(shape=(4,)),
        "offset": uniform(shape=(4, 1, 1)),
        "dense": uniform(shape=(8, 5)),
    },
    outputs={"logits": None, "y": None},
)
ACTIVATIONS = trace(MODEL, INPUTS)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_the_quantised_model_is_valid_and_close_to_the_float_one(dtype):
    model = quantise(MODEL, dtype, ACTIVATIONS, float_io=True)
    onnx.checker.check_model(model, full_check=True)
    error = np.abs(right_outputs(model, INPUTS)["logits"] - ACTIVATIONS["logits"]).max()
    assert 0 < error < 0.02 * np.ptp(ACTIVATIONS["logits"])


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_integer_inputs_and_outputs_are_those_inside_the_float_ones(dtype):
    model = quantise(MODEL, dtype, ACTIVATIONS)
    onnx.checker.check_model(model, full_check=True)
    inside = trace(quantise(MODEL, dtype, ACTIVATIONS, float_io=True), INPUTS)
    for name, got in right_outputs(model, {"x": quantise_input(INPUTS["x"], dtype)}).items():
        np.testing.assert_array_equal(got, inside[f"{name}/integers"], strict=True)


@pytest.mark.parametrize(
    ("dtype", "per_channel", "scales"), [("uint8", None, 1), ("int8", None, 4), ("int8", False, 1)]
)
def test_weights_have_a_scale_for_each_channel_in_int8(dtype, per_channel, scales):
    model = quantise(MODEL, dtype, ACTIVATIONS, per_channel=per_channel, float_io=True)
    assert trace(model, INPUTS)["c/weight/scale"].size == scales


def test_the_last_bits_of_a_calibration_run_change_nothing():
    computed = {node.output[0] for node in MODEL.graph.node}
    for factor in (1 - 1e-6, 1 + 1e-6):
        moved = {name: value * np.float32(factor) if name in computed else value for name, value in ACTIVATIONS.items()}
        assert quantise(MODEL, "int8", moved) == quantise(MODEL, "int8", ACTIVATIONS)


@pytest.mark.parametrize(
    ("dtype", "activations", "words"),
    [
        ("int4", ACTIVATIONS, "Unknown quantised dtype"),
        ("int8", INPUTS, "lack 'c'"),
        ("int8", {**ACTIVATIONS, "m": np.float32([np.nan])}, "NaN"),
    ],
)
def test_bad_arguments_are_explained(dtype, activations, words):
    with pytest.raises(BadInput, match=words):
        quantise(MODEL, dtype, activations)
