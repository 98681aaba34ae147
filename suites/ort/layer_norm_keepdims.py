"""A look-alike of layer normalisation is fused, although keepdims=0 makes it broadcast along the other axis.

Also reported as https://github.com/microsoft/onnxruntime/issues/30513.
"""

from opgold import Case, Known, Onnx, Suite, uniform

LAYER_NORM = """
    mean = ReduceMean<axes=[-1], keepdims=0>(x)
    centred = Sub(x, mean)
    squared = Pow(centred, two)
    variance = ReduceMean<axes=[-1], keepdims=0>(squared)
    shifted = Add(variance, epsilon)
    deviation = Sqrt(shifted)
    normal = Div(centred, deviation)
    scaled = Mul(normal, gamma)
    y = Add(scaled, beta)
"""


def layer_norm(weights):
    return Onnx(LAYER_NORM, constants={"two": 2.0, "epsilon": 0.001, "gamma": weights, "beta": weights})


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/31144",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "keepdims-0",
            layer_norm([1.0, 2.0, 3.0]),
            inputs={"x": uniform(-9, 9, shape=(3, 3))},
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")],
        ),
        Case(
            "broadcast-widens",
            layer_norm([1.0, 2.0]),
            inputs={"x": uniform(-9, 9, shape=(2, 1, 2))},
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape")],
        ),
        Case(
            "rms-norm",
            Onnx(
                """
                squared = Pow(x, two)
                mean_square = ReduceMean<axes=[-1], keepdims=0>(squared)
                shifted = Add(mean_square, epsilon)
                root = Sqrt(shifted)
                normal = Div(x, root)
                y = Mul(normal, gamma)
                """,
                constants={"two": 2.0, "epsilon": 0.001, "gamma": [1.0, 2.0, 3.0]},
            ),
            inputs={"x": uniform(-9, 9, shape=(3, 3))},
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")],
        ),
    ],
)
