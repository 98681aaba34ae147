"""A causal Attention with one query and no past sees every key, where the specified mask leaves it the first.

Fixed by https://github.com/microsoft/onnxruntime/pull/29050.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, queries, **fields):
    inputs = {
        "q": uniform(shape=(1, 1, queries, 4)),
        "k": uniform(shape=(1, 1, 3, 4)),
        "v": uniform(shape=(1, 1, 3, 4)),
    }
    return Case(name, Onnx("y = Attention<is_causal=1>(q, k, v)", opset=23), inputs=inputs, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/29020",
    runtimes=["onnxruntime"],
    cases=[
        case("one-query", 1, known=[Known("onnxruntime<1.28", outcome="wrong", mismatch="values", also="unoptimised")]),
        case("two-queries", 2),
    ],
)
