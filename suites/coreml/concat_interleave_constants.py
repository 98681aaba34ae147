"""coremltools folds an interleaved concat of constants as if it were a plain one."""

import numpy as np

from opgold import Case, Known, Mil, Suite, uniform

TEXT = """
    woven = mb.concat(values=[even, odd], axis=0, interleave=True)
    y = mb.mul(x=x, y=woven)
"""
HALVES = {"even": [1.0, 3.0, 5.0], "odd": [2.0, 4.0, 6.0]}
X = {"x": uniform(1, 2, shape=(6,))}


def expected(x, **halves):
    return {"y": x * np.float32([1, 2, 3, 4, 5, 6])}


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2788",
    runtimes=["coreml:emulated"],
    cases=[
        Case(
            "constants",
            Mil(TEXT, constants=HALVES),
            inputs=X,
            expected=expected,
            known=Known("coreml:emulated", outcome="wrong", mismatch="values"),
        ),
        Case("inputs", Mil(TEXT), inputs=X | HALVES, expected=expected),
    ],
)
