"""onnxslim fails on a Gemm, Reshape and Mul if the Gemm leaves transA to its default."""

from opgold import Case, Known, Onnx, Suite, uniform

CONSTANTS = {"w": uniform(shape=(3, 4)), "bias": uniform(shape=(3,)), "shape": [1, 2, 3], "gain": uniform(shape=(3,))}

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/317",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "left-out",
            Onnx(
                """
                product = Gemm<transB=1>(x, w, bias)
                batch = Reshape(product, shape)
                y = Mul(batch, gain)
                """,
                constants=CONSTANTS,
            ),
            inputs={"x": uniform(shape=(2, 4))},
            known=[Known("onnxslim>=0.1.62,<0.1.94", outcome="refused", stage="convert", message="KeyError: 'transA'")],
        ),
        Case(
            "stated",
            Onnx(
                """
                product = Gemm<transA=0, transB=1>(x, w, bias)
                batch = Reshape(product, shape)
                y = Mul(batch, gain)
                """,
                constants=CONSTANTS,
            ),
            inputs={"x": uniform(shape=(2, 4))},
        ),
    ],
)
