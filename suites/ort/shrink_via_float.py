"""Shrink computes in float32 whatever its type, so large integers and doubles lose their low bits.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def rounded(since):
    return Known(f"onnxruntime>={since}", outcome="wrong", mismatch="values", also="unoptimised")


def case(name, x, **fields):
    """With no bias, Shrink leaves whatever is beyond ±0.5 as it is."""
    return Case(name, Onnx("y = Shrink(x)"), inputs={"x": x}, expected={"y": x}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("int32-above-24-bits", np.int32([2**24 + 1]), known=rounded("1.15")),
        case("float64", np.float64([1 + 2**-26]), known=rounded("1.16")),
        case("int32-within-24-bits", np.int32([2**24 - 1])),
    ],
)
