"""On a rank-1 input, the LayerNorm fusion takes as its scale a value that it then deletes."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/31147",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "scale-first",
            Onnx(
                """
                mean = ReduceMean<axes=[-1], keepdims=1>(x)
                centred = Sub(x, mean)
                squared = Pow(centred, two)
                variance = ReduceMean<axes=[-1], keepdims=1>(squared)
                shifted = Add(variance, epsilon)
                deviation = Sqrt(shifted)
                normal = Div(centred, deviation)
                scaled = Mul(gamma, normal)
                y = Add(scaled, beta)
                """,
                constants={"two": 2.0, "epsilon": 0.001, "gamma": [1.0, 2.0, 3.0], "beta": [1.0, 2.0, 3.0]},
            ),
            inputs={"x": uniform(-9, 9, shape=(3,))},
            known=[
                Known(
                    "onnxruntime>=1.17",
                    outcome="refused",
                    stage="load",
                    message="Node input 'normal' is not a graph input",
                )
            ],
        ),
        Case(
            "rms-norm",
            Onnx(
                """
                squared = Pow(x, two)
                mean_square = ReduceMean<axes=[-1], keepdims=1>(squared)
                shifted = Add(mean_square, epsilon)
                root = Sqrt(shifted)
                normal = Div(x, root)
                y = Mul(normal, gamma)
                """,
                constants={"two": 2.0, "epsilon": 0.001, "gamma": 2.0},
            ),
            inputs={"x": uniform(-9, 9, shape=(3,))},
            known=[
                Known(
                    "onnxruntime>=1.17",
                    outcome="refused",
                    stage="load",
                    message="Node input 'normal' is not a graph input",
                )
            ],
        ),
    ],
)
