"""onnxscript removes the addition of a single zero whose rank is higher, so the result lacks axes."""

from opgold import Case, Known, Onnx, Suite, uniform

NODES = """
    wider = Add(x, zero)
    y = Relu(wider)
"""


suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2672",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "rank-3",
            Onnx(NODES, opset=18, constants={"zero": [[[0.0]]]}),
            inputs={"x": uniform(shape=(2, 3))},
            known=[
                Known("onnxscript<0.5.3", outcome="wrong", mismatch="shape"),
                Known(
                    "onnxscript>=0.5.3,<0.5.7", outcome="refused", stage="convert", message="must have the same rank"
                ),
            ],
        ),
        Case("scalar", Onnx(NODES, opset=18, constants={"zero": 0.0}), inputs={"x": uniform(shape=(2, 3))}),
    ],
)
