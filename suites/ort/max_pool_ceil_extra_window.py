"""With ceil_mode, MaxPool emits a window that starts in the right padding.

Also reported as https://github.com/microsoft/onnxruntime/issues/16351.
"""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/issues/4958",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "window-in-padding",
            Onnx(
                "y = MaxPool<kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1>(x)", outputs={"y": "float[1,1,W]"}
            ),
            inputs={"x": [[[1.0, 2.0, 3.0, 4.0, 5.0]]]},
            contested="The newest MaxPool text drops such a window. Opset 17's formula alone gives 4 elements, not 3.",
            known=[
                Known(
                    "onnxruntime>=1.15,<1.21",
                    outcome="wrong",
                    mismatch="shape",
                    message="shape (1, 1, 4)",
                    also="unoptimised",
                )
            ],
        ),
    ],
)
