"""Qualcomm's provider leaves an RMSNormalization to the CPU if its scale has leading axes of length 1."""

from opgold import Case, Known, Onnx, Placement, Requires, Suite, uniform

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])


def case(name, shape, **fields):
    model = Onnx("y = RMSNormalization(x, scale)", opset=23, constants={"scale": uniform(0.5, 2, shape=shape)})
    inputs = {"x": uniform(shape=(1, 2, 8))}
    return Case(name, model, inputs=inputs, requires=FLOATS, placement=Placement(takes="all"), **fields)


suite = Suite(
    issue="https://github.com/onnxruntime/onnxruntime-qnn/pull/674",
    runtimes=["onnxruntime:qnn"],
    cases=[case("rank-3", (1, 1, 8), known=Known("onnxruntime:qnn<2.6", outcome="misplaced")), case("rank-1", (8,))],
)
