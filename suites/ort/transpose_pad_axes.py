"""TransposeOptimizer permutes a Pad's `pads` as if it had no `axes`, so it pads the wrong axis or cannot run.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

TEXT = """
    last = Transpose<perm=[1, 2, 0]>(x)
    padded = Pad(last, pads, "", axes)
    y = Transpose<perm=[2, 0, 1]>(padded)
"""
REFUSED = [
    Known("onnxruntime>=1.15,<1.27", outcome="refused", stage="load", message="out of data bounds"),
    Known("onnxruntime>=1.27", outcome="refused", stage="run", message="out of data bounds"),
]
WRONG = Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape")


def case(name, pads, axes, **fields):
    model = Onnx(TEXT, opset=18, constants={"pads": pads, "axes": axes})
    return Case(name, model, inputs={"x": uniform(shape=(2, 2, 2))}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("axes-out-of-order", [1, 0, 0, 0, 0, 0], [1, 0, 2], known=WRONG),
        case("one-axis", [1, 0], [1], known=REFUSED),
        case("axes-in-order", [0, 1, 0, 0, 0, 0], [0, 1, 2]),
    ],
)
