"""A reduction with noop_with_empty_axes is refused when its axes are left out, rather than given empty.

Also reported as https://github.com/microsoft/onnxruntime/issues/25095.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

INPUTS = {"x": uniform(shape=(3, 2))}

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/19147",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "axes-left-out",
            Onnx("y = ReduceSum<noop_with_empty_axes=1>(x)"),
            inputs=INPUTS,
            known=[
                Known(
                    "onnxruntime<1.24",
                    outcome="refused",
                    stage="run",
                    message="output size should be 1",
                    also="unoptimised",
                )
            ],
        ),
        Case(
            "axes-empty",
            Onnx("y = ReduceSum<noop_with_empty_axes=1>(x, axes)", constants={"axes": np.int64([])}),
            inputs=INPUTS,
        ),
    ],
)
