"""A float16 Conv is far less exact on a core with fp16 arithmetic than on one without.

There, ONNX Runtime's native kernel keeps its running sums in float16. On x86-64 and on a Cortex-A53 it casts the
model to float32, so a test on a laptop shows nothing. ONNX does not say how wide the sums must be, and there is no
upstream report.

Such a target declares that it sums in float16, and is allowed this loss in any case that is not contested.
"""

import numpy as np

from opgold import Case, Claim, Known, Onnx, Requires, Suite, Tolerance, uniform

CONTESTED = "ONNX leaves the precision of a Conv's sums open."
CONV = "y = Conv<pads=[1, 1, 1, 1]>(x, w)"
NATIVE_FP16 = Requires("a core with fp16 arithmetic", lambda on: on.facts.get("native_fp16"))


def sums_in_float16(system, **fields):
    native = Requires(
        f"{system} on a core with fp16 arithmetic", lambda on: on.facts.get("native_fp16") and on.system == system
    )
    return Known("onnxruntime", outcome="wrong", mismatch="values", also="unoptimised", requires=native, **fields)


# Android's build is expected to have the kernel that Linux's has.
SUMS_IN_FLOAT16 = [sums_in_float16("linux"), sums_in_float16("android", observed=False)]


def convolution(name, channels, text=CONV, **expectations):
    """32 filters of 3×3, so each result is a sum of 9 × `channels` terms."""
    weights = uniform(-0.1, 0.1, shape=(32, channels, 3, 3), dtype="float16")
    inputs = {"x": uniform(shape=(1, channels, 16, 16), dtype="float16")}
    return Case(name, Onnx(text, constants={"w": weights}), inputs=inputs, **expectations)


suite = Suite(
    runtimes=["onnxruntime"],
    claim=Claim(cases=["576-terms", "4096-ones"], requires=NATIVE_FP16),
    cases=[
        convolution("576-terms", 64, known=SUMS_IN_FLOAT16, contested=CONTESTED),
        # The known failure would also cover a kernel that was simply broken. This case would not: each of the 576
        # additions rounds by at most 2**-11 of the scale, and such errors add up as the root of their number.
        convolution("576-terms-within-float16-rounding", 64, tolerance=Tolerance(of_scale=576**0.5 * 2**-11)),
        convolution("9-terms", 1),
        convolution(
            "576-terms-cast-to-float32",
            64,
            """
            wide_x = Cast<to=1>(x)
            wide_w = Cast<to=1>(w)
            wide_y = Conv<pads=[1, 1, 1, 1]>(wide_x, wide_w)
            y = Cast<to=10>(wide_y)
            """,
        ),
        # In float16, 2048 + 1 is 2048.
        Case(
            "4096-ones",
            Onnx("y = Conv(x, w)", constants={"w": np.ones((1, 4096, 1, 1), np.float16)}),
            inputs={"x": np.ones((1, 4096, 1, 1), np.float16)},
            expected={"y": np.full((1, 1, 1, 1), 4096, np.float16)},
            known=SUMS_IN_FLOAT16,
            contested=CONTESTED,
        ),
    ],
)
