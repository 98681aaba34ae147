"""A Transpose that changes nothing, before MatMul and Add, is folded into Gemm as if it swapped the axes.

The reporter calls 1.20.1 correct, but this model is wrong from 1.15 on.
Fixed by https://github.com/microsoft/onnxruntime/pull/32435.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/32228",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "square-input",
            Onnx(
                """
                same = Transpose<perm=[0, 1]>(x)
                product = MatMul(same, w)
                y = Add(product, b)
                """,
                constants={"w": uniform(shape=(3, 3)), "b": uniform(shape=(3,))},
            ),
            inputs={"x": uniform(shape=(3, 3))},
            known=[Known("onnxruntime>=1.15,<1.30", outcome="wrong", mismatch="values")],
        ),
    ],
)
