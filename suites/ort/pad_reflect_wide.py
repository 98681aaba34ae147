"""A reflecting Pad that is wider than its axis fills in values that are not in the input.

Old releases read uninitialised memory here, so their wrong values vary from run to run. Also reported as
https://github.com/microsoft/onnxruntime/issues/16401 and https://github.com/microsoft/onnxruntime/issues/20801.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/8265",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "four-on-three",
            Onnx('y = Pad<mode="reflect">(x, pads)', constants={"pads": [0, 4, 0, 0]}),
            inputs={"x": uniform(shape=(2, 3))},
            expected=lambda x: {"y": np.pad(x, [(0, 0), (4, 0)], mode="reflect")},
            contested="The specification cites numpy.pad, but onnx.reference and ONNX Runtime now refuse on purpose.",
            known=[
                # It reads past its input, so it gives whatever lies there.
                Known(
                    "onnxruntime>=1.15,<1.25",
                    outcome="wrong",
                    mismatch=["values", "nan", "infinity"],
                    also="unoptimised",
                ),
                Known(
                    "onnxruntime>=1.25",
                    outcome="refused",
                    stage="run",
                    message="exceeds maximum allowed",
                    also="unoptimised",
                ),
            ],
        ),
    ],
)
