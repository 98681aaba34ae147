"""onnxslim fixes an input's open size to that of the other operand, although a size of 1 would broadcast.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

MODEL = Onnx("y = Mul(x, gain)", inputs={"gain": "float[N]"})


def case(name, gain, **fields):
    return Case(name, MODEL, inputs={"x": [1.0, 2.0], "gain": gain}, expected={"y": [3.0, 6.0]}, **fields)


suite = Suite(
    runtimes=["onnxslim"],
    cases=[
        case(
            "one-gain", [3.0], known=[Known("onnxslim", outcome="refused", stage="run", message="Got: 1 Expected: 2")]
        ),
        case("two-gains", [3.0, 3.0]),
    ],
)
