"""coremltools merges two quantised weights whose scales differ but print alike, so one gets the other's."""

import numpy as np

from opgold import Case, Known, Mil, Suite, Tolerance, uniform

LEVELS = np.arange(-100, 100).astype(np.int8).reshape(2, 100)
# numpy prints eight decimals, so the scale 1.00004e-4 is the same text as this one.
SCALE = np.float32([1e-4, 1e-4])


def case(name, other, **fields):
    text = """
        first = mb.constexpr_affine_dequantize(quantized_data=levels, zero_point=zero, scale=scale, axis=0)
        second = mb.constexpr_affine_dequantize(quantized_data=levels, zero_point=zero, scale=other, axis=0)
        a = mb.mul(x=x, y=first)
        b = mb.mul(x=x, y=second)
    """
    return Case(
        name,
        Mil(text, constants={"levels": LEVELS, "zero": np.int8([0, 0]), "scale": SCALE, "other": other}),
        inputs={"x": uniform(1, 2, shape=(1,))},
        expected=lambda x: {"a": x * LEVELS * SCALE[:, None], "b": x * LEVELS * other[:, None]},
        tolerance=Tolerance(rtol=1e-6),  # two products' rounding; the default would hide so small a difference
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2805",
    runtimes=["coreml:emulated"],
    cases=[
        case(
            "close",
            np.float32([1.00004e-4, 1.00004e-4]),
            known=Known("coreml:emulated>=8", outcome="wrong", mismatch="values"),
        ),
        case("apart", np.float32([1.1e-4, 1e-4])),
    ],
)
