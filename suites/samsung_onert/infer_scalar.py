"""onert's Python `infer()` refuses an input of rank 0, because nnfw_set_input_tensorinfo does.

The C API runs the same model if that call is not made.
"""

from opgold import Case, Known, Onnx, Suite

SCALE = Onnx("y = Mul(x, k)", constants={"k": [1.0, 2.0, 3.0]})
PYTHON_API = {"onert_python_api": True}

suite = Suite(
    issue="https://github.com/Samsung/ONE/issues/15836",
    runtimes=["onert"],
    cases=[
        Case(
            "python-api",
            SCALE,
            inputs={"x": 2.5},
            options=PYTHON_API,
            known=[Known("onert", outcome="refused", stage="run", message="unsupported rank: 0")],
        ),
        Case("c-api", SCALE, inputs={"x": 2.5}),
        Case("python-api-rank-1", SCALE, inputs={"x": [2.5]}, options=PYTHON_API),
    ],
)
