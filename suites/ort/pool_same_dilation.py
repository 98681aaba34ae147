"""The pools leave dilations out of SAME padding, so their output is short and shifted.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

SAME = 'auto_pad="SAME_UPPER"'
SHORT = Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape", also="unoptimised")


def case(name, pool, padding, opset, **fields):
    model = Onnx(f"y = {pool}<kernel_shape=[2], dilations=[2], {padding}>(x)", opset=opset)
    return Case(name, model, inputs={"x": uniform(shape=(1, 1, 6))}, **fields)


def strided(name, pool, opset):
    """The length happens to be right."""
    model = Onnx(f"y = {pool}<kernel_shape=[2], dilations=[2], strides=[2], ceil_mode=1, {SAME}>(x)", opset=opset)
    shifted = Known("onnxruntime>=1.15", outcome="wrong", mismatch="values", also="unoptimised")
    return Case(name, model, inputs={"x": [[[1.0, 2.0, 3.0]]]}, known=shifted)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("max", "MaxPool", SAME, 17, known=SHORT),
        case("average", "AveragePool", SAME, 19, known=SHORT),
        case("lp", "LpPool", SAME, 18, known=SHORT),
        strided("max-with-stride", "MaxPool", 17),
        strided("average-with-stride", "AveragePool", 19),
        case("explicit-pads", "MaxPool", "pads=[1, 1]", 17),
    ],
)
