"""onnxsim fails an assertion when it fuses three MatMuls that read the same input of the model."""

from opgold import Case, Known, Onnx, Suite, uniform

WEIGHTS = dict.fromkeys(("w_q", "w_k", "w_v"), uniform(shape=(4, 4)))
ASSERTS = Known("onnxsim>=0.4.19,<0.8.1", outcome="refused", stage="convert", message="insertAfter: Assertion")


def case(name, first="", read="x", **fields):
    model = Onnx(
        f"{first} q = MatMul({read}, w_q)  k = MatMul({read}, w_k)  v = MatMul({read}, w_v)", constants=WEIGHTS
    )
    return Case(name, model, inputs={"x": uniform(shape=(1, 2, 4))}, **fields)


suite = Suite(
    issue="https://github.com/onnxsim/onnxsim/issues/284",
    runtimes=["onnxsim"],
    cases=[
        case("three-matmuls", known=ASSERTS),
        case("pass-skipped", options={"skipped_optimizers": ["fuse_qkv"]}),
        case("after-a-node", first="hidden = Relu(x)", read="hidden"),
    ],
)
