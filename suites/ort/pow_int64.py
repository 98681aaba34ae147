"""An int64 Pow loses its low bits above 2**53, as a power of doubles would, although nothing overflows.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(name, exponent, **fields):
    inputs = {"x": [3], "exponent": [exponent]}
    return Case(name, Onnx("y = Pow(x, exponent)"), inputs=inputs, expected={"y": [3**exponent]}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case(
            "above-53-bits",
            35,
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
        case("within-53-bits", 33),
    ],
)
