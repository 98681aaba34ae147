"""Min and Max on float32 drop a NaN when the other operand has a single element.

The operators' text is silent on NaN. The golden propagates it, as numpy and the upstream fix do.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, call, **fields):
    return Case(
        name, Onnx(f"y = {call}", constants={"bound": [10.0]}), inputs={"x": [[np.nan], [1.0], [20.0]]}, **fields
    )


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/21455",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "min",
            "Min(x, bound)",
            known=[Known("onnxruntime<1.19", outcome="wrong", mismatch="nan", also="unoptimised")],
        ),
        case(
            "max",
            "Max(x, bound)",
            known=[Known("onnxruntime<1.19", outcome="wrong", mismatch="nan", also="unoptimised")],
        ),
        case("bound-first", "Min(bound, x)"),
    ],
)
