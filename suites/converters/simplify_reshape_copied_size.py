"""onnxsim drops the first of two Reshapes, although a 0 in the second's shape copies a size from it.

The report names the pass and the error, on Faster R-CNN. This cause is reconstructed from it.
"""

from opgold import Case, Known, Onnx, Suite, uniform

DROPS = Known("onnxsim>=0.4.31,<0.8.1", outcome="refused", stage="load", message="incompatible shapes")


def case(name, size, **fields):
    constants = {"first": [3, 8], "second": [size, -1, 4]}
    model = Onnx("rows = Reshape(x, first)  y = Reshape(rows, second)", constants=constants)
    return Case(name, model, inputs={"x": uniform(shape=(4, 6))}, **fields)


suite = Suite(
    issue="https://github.com/onnx/optimizer/issues/171",
    runtimes=["onnxsim"],
    cases=[
        case("incompatible", 0, known=DROPS),
        case("pass-skipped", 0, options={"skipped_optimizers": ["eliminate_consecutive_idempotent_ops"]}),
        case("written-size", 3),
    ],
)
