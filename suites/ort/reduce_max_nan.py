"""Whether ReduceMax gives NaN depends on where the NaN lies among its inputs."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

CONTESTED = "ReduceMax's text is silent on NaN. The golden propagates it, as numpy and IEEE 754's maximum do."


def case(name, row, **fields):
    return Case(name, Onnx("y = ReduceMax(x)"), inputs={"x": row}, all_nan=True, contested=CONTESTED, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/10514",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "three-nans-first",
            [np.nan, np.nan, np.nan, 42.0],
            known=[Known("onnxruntime<1.16", outcome="wrong", mismatch="nan", also="unoptimised")],
        ),
        case(
            "nan-last",
            [1.0, 2.0, np.nan],
            known=[Known("onnxruntime", outcome="wrong", mismatch="nan", also="unoptimised")],
        ),
        case("nan-first", [np.nan, 1.0, 2.0]),
    ],
)
