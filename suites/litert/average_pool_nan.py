"""On x86, XNNPACK's AveragePool gives -inf for a window that holds NaN."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/tensorflow/tensorflow/issues/120296",
    runtimes=["litert", "litert:builtin"],
    cases=[
        Case(
            "nan",
            Onnx("y = AveragePool<kernel_shape=[2, 2], strides=[2, 2]>(x)"),
            inputs={"x": [[[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, np.nan]]]]},
            known=Known("litert", also="xnnpack", outcome="wrong", mismatch="nan", arch="x86_64"),
        ),
    ],
)
