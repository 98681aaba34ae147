"""ReduceMin and ReduceMax of an empty set of bools are refused, where the answers are True and False.

ONNX gives an empty minimum the largest value of its type, and orders False before True. So these are `all([])` and
`any([])`. Before 1.27 the refusal gives no reason. No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

UNDEFINED = [
    Known(releases, outcome="refused", stage="run", message=words, also="unoptimised")
    for releases, words in [("onnxruntime>=1.17,<1.27", "while running Reduce"), ("onnxruntime>=1.27", "for empty set")]
]


def case(name, operator, reduce, rows, **fields):
    x = np.ones((rows, 3), bool)
    model = Onnx(f"y = {operator}<keepdims=0>(x, axes)", opset=20, constants={"axes": [0]})
    return Case(name, model, inputs={"x": x}, expected={"y": reduce(x, axis=0)}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("all", "ReduceMin", np.all, 0, known=UNDEFINED),
        case("any", "ReduceMax", np.any, 0, known=UNDEFINED),
        case("one-row", "ReduceMin", np.all, 1),
    ],
)
