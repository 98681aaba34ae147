"""A wrapping Pad that is wider than its axis fills in values that are not in the input.

It copies the memory that lies before its output, which now and then holds the right values.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, pads, **fields):
    model = Onnx('y = Pad<mode="wrap">(x, pads)', opset=19, constants={"pads": pads})
    return Case(name, model, inputs={"x": uniform(1, 2, shape=(3,))}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/32725",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "wider-than-axis",
            [5, 0],
            known=[
                Known(
                    "onnxruntime<1.31",
                    outcome="wrong",
                    mismatch=["values", "nan", "infinity"],
                    also="unoptimised",
                    sometimes=True,
                )
            ],
        ),
        case("as-wide-as-axis", [3, 3]),
    ],
)
