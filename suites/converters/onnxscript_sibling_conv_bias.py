"""onnxscript mixes up the biases when it folds BatchNormalization into two Convs of the same input, as in ResNet.

The report is of PyTorch's exporter, which runs this optimiser. The fix is onnxscript's pull request 2680.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def norm(channels, suffix=""):
    return {name + suffix: uniform(1, 3, shape=(channels,)) for name in ("scale", "shift", "mean", "variance")}


suite = Suite(
    issue="https://github.com/pytorch/pytorch/issues/166797",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "no-bias",
            Onnx(
                """
                a = Conv(x, w_a)
                y = BatchNormalization(a, scale, shift, mean, variance)
                b = Conv(x, w_b)
                z = BatchNormalization(b, scale_b, shift_b, mean_b, variance_b)
                """,
                opset=18,
                constants={
                    "w_a": uniform(shape=(2, 3, 1, 1)),
                    "w_b": uniform(shape=(4, 3, 1, 1)),
                    **norm(2),
                    **norm(4, "_b"),
                },
            ),
            inputs={"x": uniform(shape=(1, 3, 2, 2))},
            known=[Known("onnxscript>=0.5,<0.5.7", outcome="refused", stage="run", message="bias must be a 1D tensor")],
        ),
    ],
)
