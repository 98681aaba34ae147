"""MatMul and BatchNormalization are fused into Gemm although the input has rank 3, and the model is refused.

Fixed by https://github.com/microsoft/onnxruntime/pull/22762.
"""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx(
    """
    product = MatMul(x, w)
    y = BatchNormalization(product, scale, bias, mean, variance)
    """,
    constants={"w": uniform(shape=(4, 3))}
    | {name: uniform(0.5, 1, shape=(3,)) for name in ("scale", "bias", "mean", "variance")},
)


def case(name, shape, **fields):
    return Case(name, MODEL, inputs={"x": uniform(shape=shape)}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/22512",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "rank-3",
            (2, 3, 4),
            known=[
                Known(
                    "onnxruntime>=1.17,<1.21",
                    outcome="refused",
                    stage="load",
                    message="First input does not have rank 2",
                )
            ],
        ),
        case("rank-2", (2, 4)),
    ],
)
