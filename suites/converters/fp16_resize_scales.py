"""Conversion to fp16 converts the scales of a Resize that is not blocked, although they must stay float32."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxconverter-common/issues/306",
    runtimes=["onnxconverter-common"],
    cases=[
        Case(
            "not-blocked",
            Onnx('y = Resize<mode="nearest">(x, , scales)', constants={"scales": [1.0, 1.0, 2.0, 2.0]}),
            inputs={"x": uniform(shape=(1, 1, 2, 2))},
            options={"op_block_list": []},
            known=[
                Known("onnxconverter-common", outcome="refused", stage="load", message="of input parameter (scales)")
            ],
        ),
    ],
)
