"""WebGPU's float16 ConvTranspose reads the wrong inputs past position 2048, where float16 stops counting exactly."""

from opgold import Case, Known, Onnx, Placement, Suite, uniform


def case(name, length, **fields):
    model = Onnx(
        "y = ConvTranspose<strides=[1, 2]>(x, w)", constants={"w": uniform(shape=(1, 1, 1, 4), dtype="float16")}
    )
    inputs = {"x": uniform(shape=(1, 1, 1, length), dtype="float16")}
    return Case(name, model, inputs=inputs, placement=Placement(takes="all"), **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28976",
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case("past-2048", 1100, known=[Known("onnxruntime:webgpu", outcome="wrong", mismatch="values")]),
        case("within-2048", 1000),
    ],
)
