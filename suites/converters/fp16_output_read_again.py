"""Conversion to fp16 that keeps float32 outputs gives the float32 value to the nodes that read an output too.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(name, outputs, **fields):
    model = Onnx(
        "features = Relu(x)  y = Mul(features, gain)",
        constants={"gain": 2.0},
        outputs=dict.fromkeys(outputs, "float[2]"),
    )
    return Case(name, model, inputs={"x": [1.5, -2.0]}, **fields)


suite = Suite(
    runtimes=["onnxconverter-common"],
    cases=[
        case(
            "features-too",
            ["features", "y"],
            known=Known(
                "onnxconverter-common>=1.15", outcome="refused", stage="load", message="bound to different types"
            ),
        ),
        case("last-only", ["y"]),
    ],
)
