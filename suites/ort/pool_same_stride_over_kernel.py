"""A MaxPool with SAME padding is refused if its stride is so much larger than its kernel that it needs no padding.

The specification's formula gives a padding of -1 here. Each 2 x 2 block of the input holds one value, so the answer is
the same whether that is clamped to zero or cut from either end. No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

BLOCKS = np.float32([[[[1, 2], [3, 4]]]]).repeat(2, axis=2).repeat(2, axis=3)
POOL = Onnx('y = MaxPool<kernel_shape=[1, 1], strides=[2, 2], auto_pad="SAME_UPPER">(x)')

suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "even-size",
            POOL,
            inputs={"x": BLOCKS},
            known=[
                Known(
                    "onnxruntime>=1.30",
                    outcome="refused",
                    stage="run",
                    message="padding values must be non-negative",
                    also="unoptimised",
                )
            ],
        ),
        Case("odd-size", POOL, inputs={"x": BLOCKS[..., :3, :3]}),
    ],
)
