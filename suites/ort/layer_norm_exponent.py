"""LayerNormFusion never reads Pow's exponent, so a fourth power is computed as a square.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

NORM = """
    mean = ReduceMean<axes=[-1]>(x)
    centred = Sub(x, mean)
    raised = Pow(centred, exponent)
    moment = ReduceMean<axes=[-1]>(raised)
    shifted = Add(moment, epsilon)
    spread = Sqrt(shifted)
    normal = Div(centred, spread)
    scaled = Mul(normal, gamma)
    y = Add(scaled, beta)
"""
CONSTANTS = {"epsilon": 0.001, "gamma": [1.0, 2.0, 3.0], "beta": [0.0, 1.0, 0.0]}


def case(name, exponent, **fields):
    model = Onnx(NORM, constants={"exponent": exponent, **CONSTANTS})
    return Case(name, model, inputs={"x": uniform(-9, 9, shape=(2, 3))}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("fourth-power", 4.0, known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")]),
        case("square", 2.0),
    ],
)
