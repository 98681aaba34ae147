"""A Pad that crops a whole axis away and pads its other end leaves the output uninitialised."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/13332",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "all-rows-replaced",
            Onnx("y = Pad(x, pads, fill)", constants={"pads": [4, 1, -4, -1], "fill": 7.0}),
            inputs={"x": uniform(shape=(4, 4))},
            expected={"y": np.full((4, 4), 7, np.float32)},
            known=[
                Known("onnxruntime<1.24", outcome="wrong", mismatch=["values", "nan", "infinity"], also="unoptimised")
            ],
        ),
    ],
)
