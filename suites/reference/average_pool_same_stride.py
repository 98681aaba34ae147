"""onnx.reference's AveragePool with SAME padding fails if its stride is so large that no padding is needed.

The formula gives a padding of -1. Each pair of inputs holds one value, so the answer is the same whether that is
clamped to zero or cut from either end. 1.14 pads only images. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Releases, Requires, Suite

PADS_ANY_RANK = Requires("onnx 1.15 or later", Releases.parse("onnx.reference>=1.15").has)
POOL = Onnx('y = AveragePool<kernel_shape=[1], strides=[2], auto_pad="SAME_UPPER">(x)')
NEGATIVE = Known("onnx.reference>=1.15", outcome="refused", stage="run", message="can't contain negative values")


def case(name, x, **fields):
    return Case(name, POOL, inputs={"x": [[x]]}, expected={"y": [[[1.0, 2.0]]]}, requires=PADS_ANY_RANK, **fields)


suite = Suite(
    runtimes=["onnx.reference"],
    cases=[case("even-size", [1.0, 1.0, 2.0, 2.0], known=NEGATIVE), case("odd-size", [1.0, 1.0, 2.0])],
)
