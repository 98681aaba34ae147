"""onnxsim drops an axis of size 1 after a ReduceSum that noop_with_empty_axes makes do nothing.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(name, keepdims, **fields):
    text = f"""
        row = Expand(x, shape)
        same = ReduceSum<keepdims={keepdims}, noop_with_empty_axes=1>(row)
        y = Dropout(same)
    """
    return Case(name, Onnx(text, constants={"shape": [1]}), inputs={"x": 1.25}, **fields)


suite = Suite(
    runtimes=["onnxsim"],
    cases=[
        case("keepdims-0", 0, known=[Known("onnxsim>=0.8.1", outcome="wrong", mismatch="shape")]),
        case("keepdims-1", 1),
    ],
)
