"""Converting to an older opset loses axes that an initializer holds as raw data, so every axis is reduced."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7910",
    runtimes=["onnx.version_converter"],
    cases=[
        Case(
            "reduce-sum",
            Onnx("y = ReduceSum(x, axes)", opset=13, constants={"axes": [1]}, outputs={"y": "float[N,M]"}),
            inputs={"x": uniform(shape=(2, 3))},
            options={"opset": 12},
            known=[Known("onnx.version_converter<1.22", outcome="wrong", mismatch="shape")],
        ),
    ],
)
