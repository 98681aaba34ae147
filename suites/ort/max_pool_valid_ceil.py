"""ceil_mode lengthens MaxPool's output under auto_pad=VALID, where the specified length is the same either way."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/10083",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "valid-padding",
            Onnx(
                'y = MaxPool<kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1>(x)',
                outputs={"y": "float[1,1,W]"},
            ),
            inputs={"x": [[[1.0, 2.0, 3.0, 4.0, 5.0]]]},
            contested="The VALID formula and onnx.reference give 2 elements; onnx's shape inference gives 3.",
            known=[
                Known(
                    "onnxruntime>=1.15",
                    outcome="wrong",
                    mismatch="shape",
                    message="shape (1, 1, 3)",
                    also="unoptimised",
                )
            ],
        ),
        Case(
            "average",
            Onnx(
                'y = AveragePool<kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1>(x)',
                outputs={"y": "float[1,1,W]"},
            ),
            inputs={"x": [[[1.0, 2.0, 3.0, 4.0, 5.0]]]},
            contested="The VALID formula gives 2 elements; onnx's shape inference gives 3.",
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape", also="unoptimised")],
        ),
        Case(
            "dilated",
            Onnx(
                'y = MaxPool<kernel_shape=[2], strides=[2], dilations=[2], auto_pad="VALID", ceil_mode=1>(x)',
                outputs={"y": "float[1,1,W]"},
            ),
            inputs={"x": [[[1.0, 2.0, 3.0, 4.0]]]},
            contested="The VALID formula and onnx.reference give 1 element; onnx's shape inference gives 2.",
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape", also="unoptimised")],
        ),
    ],
)
