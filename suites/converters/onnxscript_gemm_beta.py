"""onnxscript folds a BatchNormalization into the Gemm before it as if that Gemm's beta were 1."""

from opgold import Case, Known, Onnx, Suite, uniform


def gemm_and_norm(name, beta, known=()):
    return Case(
        name,
        Onnx(
            f"""
            product = Gemm<beta={beta}>(x, w, c)
            y = BatchNormalization(product, scale, shift, mean, variance)
            """,
            opset=18,
            constants={
                "w": uniform(shape=(4, 3)),
                **dict.fromkeys(("c", "shift", "mean"), uniform(shape=(3,))),
                **dict.fromkeys(("scale", "variance"), uniform(1, 3, shape=(3,))),
            },
        ),
        inputs={"x": uniform(shape=(2, 4))},
        known=known,
    )


suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/3027",
    runtimes=["onnxscript"],
    cases=[
        gemm_and_norm("beta-2", 2.0, Known("onnxscript>=0.5,<0.7.2", outcome="wrong", mismatch="values")),
        gemm_and_norm("beta-1", 1.0),
    ],
)
