"""A zero Pad folded into AveragePool's own padding is left out of the average.

Fixed by https://github.com/microsoft/onnxruntime/pull/23190.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/22177",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "zeros-count",
            Onnx(
                """
                padded = Pad(x, pads)
                y = AveragePool<kernel_shape=[2, 2]>(padded)
                """,
                constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1]},
            ),
            inputs={"x": uniform(1, 2, shape=(1, 1, 3, 3))},
            known=[Known("onnxruntime>=1.20,<1.21", outcome="wrong", mismatch="values")],
        ),
    ],
)
