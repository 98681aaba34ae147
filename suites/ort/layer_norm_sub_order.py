"""LayerNormFusion takes mean - x for x - mean, so the normalised values have the wrong sign.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

CONSTANTS = {"two": 2.0, "epsilon": 0.001, "gamma": [1.0, 2.0, 3.0], "beta": [0.0, 1.0, 0.0]}


def case(name, operands, **fields):
    text = f"""
        mean = ReduceMean<axes=[-1]>(x)
        centred = Sub({operands})
        squared = Pow(centred, two)
        variance = ReduceMean<axes=[-1]>(squared)
        shifted = Add(variance, epsilon)
        deviation = Sqrt(shifted)
        normal = Div(centred, deviation)
        scaled = Mul(normal, gamma)
        y = Add(scaled, beta)
    """
    return Case(name, Onnx(text, constants=CONSTANTS), inputs={"x": uniform(-9, 9, shape=(2, 3))}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("mean-first", "mean, x", known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")]),
        case("mean-second", "x, mean"),
    ],
)
