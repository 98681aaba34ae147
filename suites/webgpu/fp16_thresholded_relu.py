"""A float16 ThresholdedRelu fails on WebGPU with a missing key in a hash map, although the CPU alone runs it.

A float16 cubic Resize fails alike. No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite


def case(dtype, **fields):
    inputs, expected = {"x": np.array([1.5, 0.5], dtype)}, {"y": np.array([1.5, 0], dtype)}
    return Case(dtype, Onnx("y = ThresholdedRelu(x)"), inputs=inputs, expected=expected, **fields)


suite = Suite(
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case(
            "float16", known=Known("onnxruntime:webgpu", outcome="refused", stage="run", message="raw_hash_map<>::at")
        ),
        case("float32", placement=Placement(takes="all")),
    ],
)
