"""Conversion to fp16 casts down and up again between two nodes that are kept in float32, which can overflow."""

from opgold import Case, Known, Onnx, Suite

MODEL = Onnx("""
    positive = Relu(x)
    large = Exp(positive)
    back = Log(large)
    y = Neg(back)
    """)

suite = Suite(
    issue="https://github.com/microsoft/onnxconverter-common/issues/271",
    runtimes=["onnxconverter-common"],
    cases=[
        Case(
            "above-65504",
            MODEL,
            inputs={"x": [1.0, 15.0]},
            options={"op_block_list": ["Exp", "Log"]},
            known=[Known("onnxconverter-common>=1.12,<1.15", outcome="wrong", mismatch="infinity")],
        ),
        Case("in-range", MODEL, inputs={"x": [1.0, 5.0]}, options={"op_block_list": ["Exp", "Log"]}),
    ],
)
