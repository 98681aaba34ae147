"""onnxslim folds a Shape to the whole shape, ignoring its start and end."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/tsingmicro-toolchain/OnnxSlim/issues/38",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "height-and-width",
            Onnx("""
                size = Shape<start=2>(x)
                scaled_size = Mul(size, factor)
                y = Relu(x)
                """),
            inputs={"x": uniform(shape=(1, 2, 3, 4)), "factor": [2]},
            known=[
                Known("onnxslim<0.1.53", outcome="wrong", mismatch="shape"),
                Known(
                    "onnxslim>=0.1.53,<0.1.58",
                    outcome="refused",
                    stage="convert",
                    message="Contradicts existing dimension",
                ),
                Known("onnxslim>=0.1.58,<0.1.79", outcome="wrong", mismatch="shape"),
            ],
        ),
    ],
)
