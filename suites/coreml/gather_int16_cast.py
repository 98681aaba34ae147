"""For iOS17, coremltools casts a gather's integers to uint16, so negative ones wrap around.

The pass common::add_int16_cast keeps the type that it chose for an earlier constant, here the first gather's indices.
"""

import numpy as np

from opgold import Case, Known, Mil, Suite

TEXT = """
    first = mb.gather(x=other, indices=[1, 0], axis=0)
    y = mb.gather(x=x, indices=indices, axis=0)
"""


def case(target, **fields):
    return Case(
        target,
        Mil(TEXT),
        inputs={"other": [1.0, 2.0], "x": np.int32([4, -9, 0, -300]), "indices": np.int32([3, 0, 1, 2])},
        expected=lambda other, x, indices: {"first": other[::-1], "y": x[indices]},
        options={"minimum_deployment_target": target, "compute_precision": "float16"},
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2626",
    runtimes=["coreml:emulated"],
    cases=[case("iOS17", known=Known("coreml:emulated>=7.2", outcome="wrong", mismatch="values")), case("iOS16")],
)
