"""onnx.reference's CumSum of int32 returns int64."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/6597",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "int32",
            Onnx("y = CumSum(x, axis)", constants={"axis": np.int64(0)}),
            inputs={"x": np.int32([1, 2, 3])},
            expected={"y": np.int32([1, 3, 6])},
            known=[Known("onnx.reference<1.18", outcome="wrong", mismatch="dtype")],
        ),
    ],
)
