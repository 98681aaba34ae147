"""Qualcomm's provider turns a node channels-last and then declines it, so the model fails where it should fall back.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Requires, Suite, uniform

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
STRANDED = Known("onnxruntime:qnn>=2.4", outcome="refused", stage="load", message="bug in layout transformer")

case = partial(Case, known=STRANDED, requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "dilated-strided-3d-conv",
            Onnx(
                "y = Conv<dilations=[1, 1, 2], strides=[2, 2, 2]>(x, w)",
                constants={"w": uniform(shape=(1, 1, 2, 2, 2))},
            ),
            inputs={"x": uniform(shape=(1, 1, 3, 3, 3))},
        ),
        case(
            "int32-resize",
            Onnx('y = Resize(x, "", "", sizes)', constants={"sizes": [1, 1, 1, 7]}),
            inputs={"x": np.int32([[[[5]]]])},
        ),
    ],
)
