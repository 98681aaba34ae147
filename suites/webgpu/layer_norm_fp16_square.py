"""Before opset 17 a spelt-out float16 layer norm is not fused on WebGPU, so its square overflows and the row is lost.

Fixed by https://github.com/microsoft/onnxruntime/pull/32294. The fused kernel computes in float32.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite

NORM = """
    mean = ReduceMean<axes=[-1]>(x)
    centred = Sub(x, mean)
    square = Pow(centred, two)
    variance = ReduceMean<axes=[-1]>(square)
    safe = Add(variance, epsilon)
    deviation = Sqrt(safe)
    normal = Div(centred, deviation)
    scaled = Mul(normal, scale)
    y = Add(scaled, bias)
"""
CONSTANTS = {"two": 2, "epsilon": 1e-5, "scale": [2] * 16, "bias": [1] * 16}


def case(opset, **fields):
    model = Onnx(NORM, opset=opset, constants={name: np.float16(value) for name, value in CONSTANTS.items()})
    inputs = {"x": np.float16([[800] + [1] * 15])}
    return Case(f"opset-{opset}", model, inputs=inputs, placement=Placement(takes="all"), **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/31626",
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case(
            14,
            known=[Known("onnxruntime:webgpu<1.30", outcome="wrong", mismatch="values")],
            contested="The square does not fit float16, the model's own type. The CPU computes it in float32.",
        ),
        case(17),
    ],
)
