"""onnxslim folds a Mul into the Gemm before it, although another node reads the unscaled product."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/163",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "two-readers",
            Onnx(
                """
                product = Gemm<transA=0, transB=1>(x, w, bias)
                batch = Reshape(product, shape)
                scaled = Mul(batch, gain)
                y = Sub(scaled, batch)
                """,
                constants={
                    "w": uniform(shape=(3, 4)),
                    "bias": uniform(shape=(3,)),
                    "shape": [1, 2, 3],
                    "gain": uniform(shape=(3,)),
                },
            ),
            inputs={"x": uniform(shape=(2, 4))},
            known=[Known("onnxslim>=0.1.62,<0.1.63", outcome="wrong", mismatch="values")],
        ),
    ],
)
