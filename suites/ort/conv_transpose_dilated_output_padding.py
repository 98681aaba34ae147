"""ConvTranspose with dilations is wrong when its output_padding is as large as its stride.

It reads past a buffer, so the wrong values vary from run to run. Later releases refuse the model instead.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/14208",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "stride-1-dilation-2",
            Onnx(
                "y = ConvTranspose<dilations=[2, 2], pads=[3, 3, 3, 3], output_padding=[1, 1]>(x, w)",
                constants={"w": uniform(shape=(1, 1, 2, 2))},
            ),
            inputs={"x": uniform(shape=(1, 1, 6, 6))},
            contested="ONNX wants output_padding below the 'stride/dilation', which PyTorch reads as the larger.",
            known=[
                Known("onnxruntime<1.28", outcome="wrong", mismatch=["values", "nan", "infinity"], also="unoptimised"),
                Known(
                    "onnxruntime>=1.28",
                    outcome="refused",
                    stage="run",
                    message="may be too large for stride",
                    also="unoptimised",
                ),
            ],
        ),
    ],
)
