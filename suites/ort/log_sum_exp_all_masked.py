"""ReduceLogSumExp of values that are all minus infinity gives NaN, rather than minus infinity."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28461",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "all-minus-infinity",
            Onnx("y = ReduceLogSumExp(x)"),
            inputs={"x": [-np.inf] * 5},
            expected={"y": [-np.inf]},
            known=[Known("onnxruntime<1.27", outcome="wrong", mismatch="nan", also="unoptimised")],
        ),
    ],
)
