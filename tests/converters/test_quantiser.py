"""A sound quantisation is green, and a ruined one is not."""

from dataclasses import replace

import numpy as np
import pytest

from opgold import Case, Onnx

STATIC, DYNAMIC = "onnxruntime.quantization:static", "onnxruntime.quantization:dynamic"


def draws(seed):
    random = np.random.default_rng(seed)
    return lambda *shape: random.uniform(-1, 1, shape).astype(np.float32)


def convolutions(seed=0, *, faint_channel=False):
    draw = draws(seed)
    constants = {f"w{i}": draw(8, 8, 3, 3) / 4 for i in range(3)} | {f"b{i}": draw(8) / 4 for i in range(3)}
    if faint_channel:
        constants["w1"][2] *= 1e-8
        constants["b1"][2] = 1.5
    text = """
        c0 = Conv<pads=[1, 1, 1, 1]>(x, w0, b0)
        r0 = Relu(c0)
        c1 = Conv<pads=[1, 1, 1, 1]>(r0, w1, b1)
        r1 = Relu(c1)
        y = Conv<pads=[1, 1, 1, 1]>(r1, w2, b2)
    """
    return Case("convolutions", Onnx(text, constants=constants), inputs={"x": draw(1, 8, 8, 8)})


def classifier(seed=0):
    draw = draws(seed)
    text = """
        h = MatMul(x, w0)
        t = Tanh(h)
        z = MatMul(t, w1)
        p = Softmax(z)
        y = ArgMax<axis=1>(z)
    """
    model = Onnx(text, constants={"w0": draw(16, 32) / 2, "w1": draw(32, 5) / 2}, outputs={"p": None, "y": None})
    return Case("classifier", model, inputs={"x": draw(40, 16)})


# reduce_range, since x86 kernels without VNNI saturate otherwise
@pytest.mark.parametrize(
    ("runtime", "make", "options"),
    [
        (STATIC, convolutions, {}),
        (STATIC, convolutions, {"per_channel": True, "quant_format": "QOperator", "activation_type": "QUInt8"}),
        (STATIC, classifier, {}),
        (DYNAMIC, classifier, {}),
    ],
)
def test_a_sound_quantisation_passes(session, runtime, make, options):
    results = session.check(
        [replace(make(seed), name=f"seed{seed}", options={"reduce_range": True, **options}) for seed in range(4)],
        runtime=runtime,
    )
    assert [result.outcome for result in results] == ["ok"] * 4, results
    assert all(result.max_error > 1e-4 and "quantisation steps" in result.notes[0] for result in results)


@pytest.mark.parametrize("factor", [0.5, 60])
def test_calibration_that_clips_or_is_far_too_wide_is_wrong(session, tmp_path, factor):
    case = convolutions()
    np.savez(tmp_path / "sample.npz", x=case.inputs["x"] * factor)
    (result,) = session.check(replace(case, options={"calibration": str(tmp_path)}), runtime=STATIC)
    assert result.outcome == "wrong"


def test_a_lost_bias_is_wrong_only_in_the_release_that_loses_it(session):
    options = {"per_channel": True, "reduce_range": True}
    results = session.check(
        replace(convolutions(faint_channel=True), options=options), runtime=[f"{STATIC}==1.19.2", STATIC]
    )
    assert [result.outcome for result in results] == ["wrong", "ok"]


def test_a_model_that_eight_bits_cannot_hold_is_not_green(session):
    draw = draws(0)
    x = draw(8, 16)
    x[0, 0], w = 1000, draw(16, 8)
    w[0] = 0
    results = session.check(
        Case("outlier", Onnx("y = MatMul(x, w)", constants={"w": w}), inputs={"x": x}), runtime=DYNAMIC
    )
    assert (results[0].outcome, results[0].mismatches[0].cause) == ("wrong", "quantisation")


@pytest.mark.parametrize(
    ("runtime", "options", "said"),
    [
        (STATIC, {"weight_type": "QInt9"}, "Unknown weight_type 'QInt9'"),
        (STATIC, {"per_channel": "no"}, "takes true or false"),
        (STATIC, {"calibration": "nowhere"}, "takes a folder of .npz files"),
        (DYNAMIC, {"quant_format": "QDQ"}, "Unknown option of dynamic quantisation 'quant_format'"),
    ],
)
def test_a_bad_option_is_the_users_mistake(session, runtime, options, said):
    (result,) = session.check(replace(classifier(), options=options), runtime=runtime)
    assert result.bad_input
    assert said in result.message
