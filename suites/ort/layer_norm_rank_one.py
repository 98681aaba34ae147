"""On a rank-1 input, the LayerNorm fusion takes as its scale a value that it then deletes."""

from opgold import Case, Known, Onnx, Suite, uniform

LAYER_NORM = """
    mean = ReduceMean<axes=[-1], keepdims=1>(x)
    centred = Sub(x, mean)
    squared = Pow(centred, two)
    variance = ReduceMean<axes=[-1], keepdims=1>(squared)
    shifted = Add(variance, epsilon)
    deviation = Sqrt(shifted)
    normal = Div(centred, deviation)
    scaled = Mul({})
    y = Add(scaled, beta)
"""
RMS_NORM = """
    squared = Pow(x, two)
    mean_square = ReduceMean<axes=[-1], keepdims=1>(squared)
    shifted = Add(mean_square, epsilon)
    root = Sqrt(shifted)
    normal = Div(x, root)
    y = Mul(normal, gamma)
"""
ROW = [1.0, 2.0, 3.0]


def case(name, text, deleted, **weights):
    message = f"Node input '{deleted}' is not a graph input"
    return Case(
        name,
        Onnx(text, constants={"two": 2.0, "epsilon": 0.001, **weights}),
        inputs={"x": uniform(-9, 9, shape=(3,))},
        known=[Known("onnxruntime>=1.17", outcome="refused", stage="load", message=message)],
    )


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/31147",
    runtimes=["onnxruntime"],
    cases=[
        case("scale-first", LAYER_NORM.format("gamma, normal"), "normal", gamma=ROW, beta=ROW),
        case("scalar-bias", LAYER_NORM.format("normal, gamma"), "scaled", gamma=ROW, beta=0.5),
        case("rms-norm", RMS_NORM, "normal", gamma=2.0),
        case("rms-norm-scale-of-rank-2", RMS_NORM, "normal", gamma=[ROW]),
    ],
)
