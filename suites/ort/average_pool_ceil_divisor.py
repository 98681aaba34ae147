"""AveragePool with ceil_mode and count_include_pad divides its overhanging last window by the whole kernel.

The last window holds 6, one padded zero and one position past the padding, so its mean is 6 / 2. onnx.reference
1.24 makes the same mistake, which is why the oracle has its own AveragePool. 1.15 has no kernel for opset 19.
Fixed by https://github.com/microsoft/onnxruntime/pull/16752.
"""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/16203",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "overhanging-window",
            Onnx(
                "y = AveragePool<kernel_shape=[3], strides=[2], pads=[1, 1], ceil_mode=1, count_include_pad=1>(x)",
                opset=19,
            ),
            inputs={"x": [[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]]},
            known=[Known("onnxruntime>=1.16,<1.21", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
