"""Per-channel static quantisation takes a ConvTranspose's input channels for its output channels, and fails."""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx("y = ConvTranspose(x, w, bias)", constants={"w": uniform(shape=(2, 3, 2, 2)), "bias": uniform(shape=(3,))})

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/19694",
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        Case(
            "per-channel",
            MODEL,
            inputs={"x": uniform(shape=(1, 2, 3, 3))},
            options={"per_channel": True},
            known=[
                Known(
                    "onnxruntime.quantization<1.18",
                    outcome="refused",
                    stage="convert",
                    message="could not be broadcast",
                )
            ],
        ),
        Case("per-tensor", MODEL, inputs={"x": uniform(shape=(1, 2, 3, 3))}, options={"per_channel": False}),
    ],
)
