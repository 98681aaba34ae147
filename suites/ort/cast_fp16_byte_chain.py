"""A Cast from float to float16 to an 8-bit integer skips the float16, so 1.9999 becomes 1 and not 2.

Turning optimisation off does not stop it. 1.17 mended wider integers (cast_round_trip_removed.py). No upstream report
is known for what remains.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

X = np.float32([1.9999, 100.99])


def case(dtype, to, **fields):
    model = Onnx(f"half = Cast<to=10>(x)  y = Cast<to={to}>(half)")
    return Case(dtype, model, inputs={"x": X}, expected={"y": X.astype("float16").astype(dtype)}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("uint8", 2, known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values", also="unoptimised")]),
        case(
            "int32", 6, known=[Known("onnxruntime>=1.15,<1.17", outcome="wrong", mismatch="values", also="unoptimised")]
        ),
    ],
)
