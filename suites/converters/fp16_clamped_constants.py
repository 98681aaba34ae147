"""Conversion to fp16 clamps constants at 10,000, although float16 holds up to 65,504."""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx("y = Mul(x, factors)", constants={"factors": [1.0, 100.0, 16000.0, 32767.0]})
INPUTS = {"x": uniform(shape=(2, 4))}

suite = Suite(
    issue="https://github.com/microsoft/onnxconverter-common/issues/295",
    runtimes=["onnxconverter-common"],
    cases=[
        Case(
            "default", MODEL, inputs=INPUTS, known=[Known("onnxconverter-common", outcome="wrong", mismatch="values")]
        ),
        Case("limit-raised", MODEL, inputs=INPUTS, options={"max_finite_val": 65504.0}),
    ],
)
