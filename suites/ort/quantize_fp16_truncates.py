"""QuantizeLinear of float16 truncates towards zero, where it should round to the nearest.

Also reported as https://github.com/microsoft/onnxruntime/issues/22741, and fixed by
https://github.com/microsoft/onnxruntime/pull/32452.
"""

import numpy as np

from opgold import Case, Known, Onnx, Releases, Requires, Suite

HAS_FLOAT16 = Requires("onnxruntime 1.16, to quantise float16", Releases.parse("onnxruntime>=1.16").has)


def case(name, dtype, **fields):
    model = Onnx("y = QuantizeLinear(x, scale, zero)", opset=19, constants={"scale": dtype(1), "zero": np.int8(0)})
    return Case(name, model, inputs={"x": dtype([0.75, 2.875, -5.75, 7.25])}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/18576",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "float16",
            np.float16,
            requires=HAS_FLOAT16,
            known=[Known("onnxruntime>=1.16,<1.30", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
        case("float32", np.float32),
    ],
)
