"""onnx2tf divides an AveragePool's overhanging last window by the whole kernel's size.

The other cases hold what real exports do: open sizes, and names with a colon.
"""

from opgold import Case, Known, Onnx, Suite, uniform

IMAGE = uniform(shape=(2, 3, 6, 7))
OPEN = Onnx("y = Conv(x, w)", constants={"w": uniform(shape=(4, 3, 2, 2))}, inputs={"x": "float[N,3,H,W]"})
POOL = "y = AveragePool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1, count_include_pad=1>(x)"

suite = Suite(
    runtimes=["onnx2tf"],
    cases=[
        Case("sizes-overwritten", OPEN, inputs={"x": IMAGE}, options={"ois": "x:2,3,6,7"}),
        Case("batch-given", OPEN, inputs={"x": IMAGE}, options={"b": 2}),
        Case("colons", Onnx('"y:0" = Relu("x:0")'), inputs={"x:0": IMAGE}),
        Case(
            "overhanging-pool",
            Onnx(POOL),
            inputs={"x": IMAGE},
            known=[Known("onnx2tf", outcome="wrong", mismatch="values")],
        ),
    ],
)
