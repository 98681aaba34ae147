"""Before opset 13, WebGPU's Softmax fails if its row spans several axes and is even where the last axis is not.

A classifier's [1, classes, 1, 1] is such a shape. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Placement, Suite, uniform


def case(name, shape, **fields):
    model = Onnx("y = Softmax(x)", opset=12)
    return Case(name, model, inputs={"x": uniform(shape=shape)}, placement=Placement(takes="all"), **fields)


suite = Suite(
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case(
            "four-classes",
            (1, 4, 1, 1),
            known=Known("onnxruntime:webgpu", outcome="refused", stage="run", message="Cannot reduce shape"),
        ),
        case("three-classes", (1, 3, 1, 1)),
    ],
)
