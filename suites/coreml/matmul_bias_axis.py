"""coremltools' pass common::fuse_matmul_weight_bias adds a bias along the wrong axis if the weight is on the left.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, operands, passes, **fields):
    constants = {"w": uniform(shape=(3, 3)), "bias": uniform(shape=(3,))}
    model = Onnx(f"product = MatMul({operands})  y = Add(product, bias)", constants=constants)
    return Case(name, model, inputs={"x": uniform(shape=(3, 3))}, options={"pass_pipeline": passes}, **fields)


WRONG = Known("coreml:emulated", outcome="wrong", mismatch="values")

suite = Suite(
    runtimes=["coreml:emulated"],
    cases=[
        case("that-pass-alone", "w, x", ["common::fuse_matmul_weight_bias"], known=WRONG),
        case("default-passes", "w, x", None, known=WRONG),
        case("no-passes", "w, x", []),
        case("weight-on-the-right", "x, w", None),
    ],
)
