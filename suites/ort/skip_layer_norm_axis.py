"""SkipLayerNormFusion never reads the axis, so a LayerNormalization over two axes is done over the last alone.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, axis, **fields):
    text = f"total = Add(x, skip)  y = LayerNormalization<axis={axis}>(total, gamma, beta)"
    model = Onnx(text, constants={"gamma": [1.0, 2.0, 3.0, 4.0], "beta": [0.0, 1.0, 0.0, 1.0]})
    return Case(name, model, inputs={"x": uniform(shape=(1, 3, 4)), "skip": uniform(shape=(1, 3, 4))}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("two-axes", 1, known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")]),
        case("last-axis", 2),
    ],
)
