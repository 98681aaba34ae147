"""Gather copies only the first string of each row that it picks, and leaves the others empty.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

WORDS = np.array([["a", "b"], ["c", "d"]], object)


def case(name, axis, **fields):
    model = Onnx(f"y = Gather<axis={axis}>(x, indices)", constants={"indices": [1]})
    return Case(name, model, inputs={"x": WORDS}, expected={"y": WORDS.take([1], axis)}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("rows", 0, known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values", also="unoptimised")]),
        case("last-axis", 1),
    ],
)
