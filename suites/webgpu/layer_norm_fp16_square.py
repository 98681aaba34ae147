"""A float16 layer normalisation that is left spelt out overflows in its square on WebGPU, and zeroes the row.

With a scale and a bias after it, the pattern is fused, and the fused kernel is right.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite

NORMALISE = """
    mean = ReduceMean<axes=[-1]>(x)
    centred = Sub(x, mean)
    square = Pow(centred, two)
    variance = ReduceMean<axes=[-1]>(square)
    safe = Add(variance, epsilon)
    deviation = Sqrt(safe)
    normal = Div(centred, deviation)
"""
CONSTANTS = {"two": np.float16(2), "epsilon": np.float16(1e-5)}
AFFINE = {"scale": np.full(16, 2, np.float16), "bias": np.ones(16, np.float16)}


def case(name, model, **fields):
    return Case(name, model, inputs={"x": np.float16([[800] + [1] * 15])}, placement=Placement(takes="all"), **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/31626",
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case(
            "not-fused",
            Onnx(NORMALISE, constants=CONSTANTS),
            known=[Known("onnxruntime:webgpu", outcome="wrong", mismatch="values")],
            contested="The square does not fit float16, the model's own type. Only the CPU computes it in float32.",
        ),
        case(
            "fused",
            Onnx(f"{NORMALISE} scaled = Mul(normal, scale)  y = Add(scaled, bias)", constants=CONSTANTS | AFFINE),
        ),
    ],
)
