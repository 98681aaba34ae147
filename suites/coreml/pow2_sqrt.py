"""coremltools' pass mil_backend::fuse_pow2_sqrt replaces sqrt(x ** 2) by x, which loses the absolute value.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx("squared = Pow(x, two)  y = Sqrt(squared)", constants={"two": 2.0})

suite = Suite(
    runtimes=["coreml:emulated"],
    cases=[
        Case(
            "signed",
            MODEL,
            inputs={"x": uniform(shape=(2, 3))},
            known=[Known("coreml:emulated", outcome="wrong", mismatch="values")],
        ),
        Case("positive", MODEL, inputs={"x": uniform(0, 1, shape=(2, 3))}),
    ],
)
