"""Conversion to fp16 that keeps float32 inputs does not cast an input that only the branches of an If read.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

IF = """
    chosen = If(flag) <
        then_branch = doubling() => (float[2] twice) { twice = Mul(x, two) },
        else_branch = halving() => (float[2] half) { half = Div(x, two) }
    >
"""


def case(name, last, **fields):
    model = Onnx(f"{IF} y = {last}", constants={"two": 2.0})
    return Case(name, model, inputs={"x": [1.0, 2.0], "flag": True}, **fields)


suite = Suite(
    runtimes=["onnxconverter-common"],
    cases=[
        case(
            "read-only-in-branches",
            "Neg(chosen)",
            known=Known(
                "onnxconverter-common>=1.15", outcome="refused", stage="load", message="bound to different types"
            ),
        ),
        case("read-outside-too", "Add(chosen, x)"),
    ],
)
