"""LiteRT's Min and Max drop a NaN in their first operand, and keep one in their second."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

DROPS = [
    Known("litert:builtin", outcome="wrong", mismatch="nan", also="reference"),
    Known("litert", outcome="wrong", mismatch="nan", also="xnnpack", arch="x86_64"),  # ARM's instructions keep NaN
]


def case(name, operator, a, b, **fields):
    expected = {"y": getattr(np, f"{operator.lower()}imum")(np.float32(a), np.float32(b))}
    return Case(name, Onnx(f"y = {operator}(a, b)"), inputs={"a": a, "b": b}, expected=expected, **fields)


suite = Suite(
    issue="https://github.com/tensorflow/tensorflow/issues/120293",
    runtimes=["litert", "litert:builtin"],
    cases=[
        case("min-nan-first", "Min", [np.nan, 2.0], [1.0, 3.0], known=DROPS),
        case("max-nan-first", "Max", [np.nan, 2.0], [1.0, 3.0], known=DROPS),
        case("min-nan-second", "Min", [1.0, 3.0], [np.nan, 2.0]),
    ],
)
