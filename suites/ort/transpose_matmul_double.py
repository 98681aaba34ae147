"""Transpose and MatMul on doubles are fused into FusedMatMul, which has no kernel for them.

Also reported as https://github.com/microsoft/onnxruntime/issues/10151.
"""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx(
    """
    turned = Transpose<perm=[1, 0]>(a)
    y = MatMul(turned, b)
    """
)


def case(name, dtype, **fields):
    inputs = {"a": uniform(shape=(3, 2), dtype=dtype), "b": uniform(shape=(3, 4), dtype=dtype)}
    return Case(name, MODEL, inputs=inputs, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28136",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "float64",
            "float64",
            known=[Known("onnxruntime<1.26", outcome="refused", stage="load", message="FusedMatMul(1)")],
        ),
        case("float32", "float32"),
    ],
)
