"""Add and LayerNormalization are fused although the scale has rank 3, which the fused operator refuses."""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, shape, **fields):
    constants = {"gamma": uniform(1, 3, shape=shape), "beta": uniform(shape=shape)}
    model = Onnx("total = Add(x, skip)  y = LayerNormalization(total, gamma, beta)", constants=constants)
    return Case(name, model, inputs={"x": uniform(shape=(1, 3, 8)), "skip": uniform(shape=(1, 3, 8))}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/27455",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "rank-3-scale",
            (1, 1, 8),
            known=[
                Known(
                    "onnxruntime>=1.15,<1.24.3",
                    outcome="refused",
                    stage="run",
                    message="gamma is expected to have 1 dimension, got 3",
                )
            ],
        ),
        case("rank-1-scale", (8,)),
    ],
)
