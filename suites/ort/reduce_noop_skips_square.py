"""With noop_with_empty_axes, ReduceSumSquare and ReduceL1 return their input, not its squares or magnitudes.

ONNX's text once asked for that, against its own function bodies. https://github.com/onnx/onnx/pull/7137 corrected it.
Older releases have another fault here (reduce_noop_ignored.py).
"""

import numpy as np

from opgold import Case, Known, Onnx, Releases, Requires, Suite

HAS_NOOP = Requires("onnxruntime 1.17, which reads the attribute", Releases.parse("onnxruntime>=1.17").has)


def case(name, operator, function):
    return Case(
        name,
        Onnx(f"y = {operator}<noop_with_empty_axes=1>(x, axes)", opset=18, constants={"axes": np.int64([])}),
        inputs={"x": [-2.0, 3.0]},
        expected={"y": function(np.float32([-2, 3]))},
        requires=HAS_NOOP,
        known=[Known("onnxruntime>=1.17,<1.24", outcome="wrong", mismatch="values", also="unoptimised")],
    )


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/26288",
    runtimes=["onnxruntime"],
    cases=[
        case("sum-square", "ReduceSumSquare", np.square),
        case("l1", "ReduceL1", np.abs),
    ],
)
