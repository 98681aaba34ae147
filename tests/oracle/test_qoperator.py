"""The operators that ONNX Runtime's quantiser writes, held against its own kernels."""

import numpy as np
import pytest
from onnx import numpy_helper, parser

from support.rule import Judged

RANDOM = np.random.default_rng(0)
CONSTANTS = {
    "s": np.float32(0.03),
    "t": np.float32(0.05),
    "unit": np.float32(1 / 256),
    "z": np.uint8(120),
    "zero": np.uint8(0),
    "other": RANDOM.integers(0, 256, (1, 4, 6, 6), np.uint8),
    "chosen": np.arange(6) % 2 == 0,
    "w": RANDOM.integers(0, 256, (6, 6), np.uint8),
    "scales": RANDOM.uniform(0.001, 0.004, 6).astype(np.float32),
    "zeros": np.full(6, 128, np.uint8),
    "bias": RANDOM.integers(-9000, 9000, 6, np.int32),
}


def judged_with(node, opset):
    shape = (24, 6) if "QGemm" in node else (1, 4, 6, 6)
    result = "float" if node.endswith("bias)") else "uint8"
    model = parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
        f"g (uint8{list(shape)} x) => ({result}[] y) {{ y = com.microsoft.{node} }}"
    )
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), k) for k, v in CONSTANTS.items())
    return Judged(model, {"x": np.random.default_rng(1).integers(0, 256, shape, np.uint8)})


@pytest.mark.parametrize("opset", [12, 17])
@pytest.mark.parametrize(
    "node",
    [
        "QLinearAdd(x, s, z, other, t, z, t, z)",
        "QLinearMul(x, s, z, other, t, z, t, z)",
        "QLinearSigmoid(x, s, z, unit, zero)",
        "QLinearLeakyRelu<alpha=0.2>(x, s, z, t, z)",
        "QLinearSoftmax<opset=OPSET, axis=2>(x, s, z, unit, zero)",
        "QLinearAveragePool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(x, s, z, s, z)",
        "QLinearGlobalAveragePool<channels_last=0>(x, s, z, unit, z)",
        "QLinearConcat<axis=1>(t, z, x, s, z, other, t, zero)",
        "QLinearWhere(chosen, x, s, z, other, t, z, t, zero)",
        "QGemm(x, s, z, w, scales, zeros, bias, t, z)",
        "QGemm<transB=1, alpha=0.5>(x, s, z, w, scales, zeros, bias)",
    ],
)
def test_the_kernel_is_right_and_a_little_more_is_wrong(node, opset):
    judged = judged_with(node.replace("OPSET", str(opset)), opset)
    y = judged.on_onnxruntime()["y"]
    assert judged.verdict(y=y) == "ok"
    assert judged.verdict(y=y ^ 4 if y.dtype == np.uint8 else y * 1.001) == "wrong"


def test_another_layout_is_not_guessed_at():
    judged = judged_with("QLinearGlobalAveragePool<channels_last=1>(x, s, z, unit, z)", 17)
    assert "lacks the operator" in judged.golden["y"].cause
