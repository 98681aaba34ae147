"""OpenCV's LogSoftmax gives -inf for a score far below the largest, as if it took the logarithm after the softmax."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

LOG_SOFTMAX = Onnx("y = LogSoftmax(x)")

suite = Suite(
    runtimes=["opencv"],
    cases=[
        Case("close-scores", LOG_SOFTMAX, inputs={"x": np.float32([[0, 2, -3]])}),
        Case(
            "distant-scores",
            LOG_SOFTMAX,
            inputs={"x": np.float32([[0, 200, -3]])},
            known=[Known("opencv", outcome="wrong")],
        ),
    ],
)
