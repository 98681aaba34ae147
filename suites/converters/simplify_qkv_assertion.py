"""onnxsim fails an assertion when it fuses three MatMuls of one input, as attention has."""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx(
    """
    q = MatMul(x, w_q)
    k = MatMul(x, w_k)
    v = MatMul(x, w_v)
    """,
    constants=dict.fromkeys(("w_q", "w_k", "w_v"), uniform(shape=(4, 4))),
)

suite = Suite(
    issue="https://github.com/onnxsim/onnxsim/issues/284",
    runtimes=["onnxsim"],
    cases=[
        Case(
            "three-matmuls",
            MODEL,
            inputs={"x": uniform(shape=(1, 2, 4))},
            known=[
                Known("onnxsim>=0.4.19,<0.8.1", outcome="refused", stage="convert", message="insertAfter: Assertion")
            ],
        ),
        Case(
            "pass-skipped", MODEL, inputs={"x": uniform(shape=(1, 2, 4))}, options={"skipped_optimizers": ["fuse_qkv"]}
        ),
    ],
)
