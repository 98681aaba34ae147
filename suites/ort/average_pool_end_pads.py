"""AveragePool with count_include_pad reads the wrong pad for an axis's end, so uneven padding is miscounted.

Also reported as https://github.com/microsoft/onnxruntime/issues/24681 and
https://github.com/microsoft/onnxruntime/issues/26708.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, pads, **fields):
    model = Onnx(f"y = AveragePool<kernel_shape=[2, 2], count_include_pad=1, pads={pads}>(x)", opset=19)
    return Case(name, model, inputs={"x": uniform(1, 2, shape=(1, 1, 2, 2))}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/27375",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "ends-only",
            [0, 0, 1, 1],
            known=[Known("onnxruntime>=1.21,<1.25", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
        case("all-sides", [1, 1, 1, 1]),
    ],
)
