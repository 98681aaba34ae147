"""A wrapping Pad that is wider than its axis fills in values that are not in the input.

It copies parts of its output that it has not yet written. Each run into the same memory gets one more period right, so
the pad is far wider than an earlier run could have filled.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

X = np.float32([1.5, 2.5, 3.5])


def case(name, pads, **fields):
    model = Onnx('y = Pad<mode="wrap">(x, pads)', opset=19, constants={"pads": pads})
    return Case(name, model, inputs={"x": X}, expected={"y": np.pad(X, pads, mode="wrap")}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/32725",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "wider-than-axis",
            [3001, 0],
            known=[
                Known("onnxruntime<1.31", outcome="wrong", mismatch=["values", "nan", "infinity"], also="unoptimised")
            ],
        ),
        case("as-wide-as-axis", [3, 3]),
    ],
)
