"""TransposeOptimizer moves a linear Resize onto axes that its kernel cannot scale, so a model that ran is refused.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

TEXT = """
    last = Transpose<perm=[0, 2, 3, 1]>(x)
    resized = Resize<mode="{mode}">(last, "", scales)
    y = Transpose<perm=[0, 3, 1, 2]>(resized)
"""


def case(name, scales, mode="linear", **fields):
    model = Onnx(TEXT.format(mode=mode), constants={"scales": scales})
    return Case(name, model, inputs={"x": uniform(shape=(1, 2, 2, 2))}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case(
            "last-two-axes",
            [1.0, 1.0, 2.0, 2.0],
            known=[
                Known("onnxruntime>=1.15", outcome="refused", stage="load", message="outermost 2 scale values being 1")
            ],
        ),
        case(
            "cubic",
            [1.0, 1.0, 2.0, 2.0],
            "cubic",
            known=[Known("onnxruntime>=1.15", outcome="refused", stage="load", message="'Cubic' mode only support")],
        ),
        case("height-and-width", [1.0, 2.0, 2.0, 1.0]),
    ],
)
