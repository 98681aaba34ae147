"""onnxscript replaces a ScatterND that covers every row with its updates, although it should add them."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/3049",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "every-row",
            Onnx('y = ScatterND<reduction="add">(x, rows, updates)', opset=18, constants={"rows": [[0], [1], [2]]}),
            inputs={"x": uniform(shape=(3, 2)), "updates": uniform(shape=(3, 2))},
            known=[Known("onnxscript", outcome="wrong", mismatch="values")],
        ),
        Case(
            "two-rows",
            Onnx('y = ScatterND<reduction="add">(x, rows, updates)', opset=18, constants={"rows": [[0], [1]]}),
            inputs={"x": uniform(shape=(3, 2)), "updates": uniform(shape=(2, 2))},
        ),
    ],
)
