"""LayerNormalization over an axis of length 1 is refused, where the answer is its bias."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/25896",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "rows-of-one",
            Onnx("y = LayerNormalization(x, scale, bias)", constants={"scale": [2.0], "bias": [0.5]}),
            inputs={"x": [[1.0], [-2.0]]},
            known=[
                Known(
                    "onnxruntime>=1.21,<1.24",
                    outcome="refused",
                    stage="run",
                    message="must be larger than 1",
                    also="unoptimised",
                )
            ],
        ),
    ],
)
