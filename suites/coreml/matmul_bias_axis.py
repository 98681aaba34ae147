"""coremltools fuses w @ x + bias into a linear layer that adds the bias along the wrong axis.

The pass is common::fuse_matmul_weight_bias. The same report has another of its faults, in bias_minus_matmul.py.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, operands, passes, **fields):
    constants = {"w": uniform(shape=(3, 3)), "bias": uniform(shape=(3,))}
    model = Onnx(f"product = MatMul({operands})  y = Add(product, bias)", constants=constants)
    return Case(name, model, inputs={"x": uniform(shape=(3, 3))}, options={"pass_pipeline": passes}, **fields)


WRONG = Known("coreml:emulated", outcome="wrong", mismatch="values")

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2801",
    runtimes=["coreml:emulated"],
    cases=[
        case("that-pass-alone", "w, x", ["common::fuse_matmul_weight_bias"], known=WRONG),
        case("default-passes", "w, x", None, known=WRONG),
        case("no-passes", "w, x", []),
        case("weight-on-the-right", "x, w", None),
    ],
)
