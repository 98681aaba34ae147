"""WebGPU's LayerNormalization loses the variance of a row with a large mean and a small spread.

The CPU's kernel did too (ort/layer_norm_variance_cancels.py). No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite

MODEL = Onnx("y = LayerNormalization(x, gamma)", constants={"gamma": [1.0, 1.0, 1.0, 1.0]})
SPREAD = np.float32([[-0.75, -0.25, 0.25, 0.75]])


def case(name, mean, **fields):
    return Case(name, MODEL, inputs={"x": SPREAD + mean}, placement=Placement(takes="all"), **fields)


suite = Suite(
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case("large-mean", 1500, known=Known("onnxruntime:webgpu", outcome="wrong", mismatch="values")),
        case("zero-mean", 0),
    ],
)
