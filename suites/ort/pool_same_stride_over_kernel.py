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
        Case(
            "with-indices",
            Onnx('y, indices = MaxPool<kernel_shape=[1], strides=[3], auto_pad="SAME_UPPER">(x)'),
            inputs={"x": [[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]]},
            expected={"y": [[[1.0, 4.0]]], "indices": [[[0, 3]]]},
            contested="The formula's padding of -2 shifts each window by one. ONNX's shape inference clamps it to 0.",
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
