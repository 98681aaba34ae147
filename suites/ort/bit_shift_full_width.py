"""BitShift of a uint64 by 64 returns its input, where every bit should have been shifted out."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28262",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "right-by-64",
            Onnx('y = BitShift<direction="RIGHT">(x, amount)'),
            inputs={"x": np.uint64([1000, 255, 1]), "amount": np.uint64([64, 64, 64])},
            expected={"y": np.uint64([0, 0, 0])},
            contested="ONNX says what a shift by all the bits gives only from opset 28.",
            known=[Known("onnxruntime<1.27", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
