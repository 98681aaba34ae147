"""The LayerNorm and RMS-norm fusions drop the axis that an exponent of a higher rank broadcasts in.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

RMS_NORM = """
    squared = Pow({x}, two)
    mean_square = ReduceMean<axes=[-1]>(squared)
    shifted = Add(mean_square, epsilon)
    root = Sqrt(shifted)
    normal = Div({x}, root)
    {y} = Mul(normal, gamma)
"""
LAYER_NORM = f"""
    mean = ReduceMean<axes=[-1]>(x)
    centred = Sub(x, mean)
    {RMS_NORM.format(x="centred", y="scaled")}
    y = Add(scaled, gamma)
"""
FLAT = Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape")


def case(name, text, two, **fields):
    model = Onnx(text, constants={"two": two, "epsilon": 0.001, "gamma": [1.0, 2.0, 3.0]})
    return Case(name, model, inputs={"x": uniform(-9, 9, shape=(2, 3))}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("rms-norm", RMS_NORM.format(x="x", y="y"), [[[2.0]]], known=FLAT),
        case("layer-norm", LAYER_NORM, [[[2.0]]], known=FLAT),
        case("scalar-exponent", LAYER_NORM, 2.0),
    ],
)
