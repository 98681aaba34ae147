"""With nonpad_kv_seqlen, a causal Attention aligns its mask with the first key, so queries miss the cache.

ONNX specified the alignment with the last key in https://github.com/onnx/onnx/pull/8068.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28904",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "two-queries-four-keys",
            Onnx('y = Attention<is_causal=1>(q, k, v, "", "", "", filled)', opset=24),
            # Equal scores, so each query gives the mean of the values that it may see.
            inputs={
                "q": np.zeros((1, 1, 2, 1), np.float32),
                "k": np.ones((1, 1, 5, 1), np.float32),
                "v": np.float32([1, 2, 3, 4, 100]).reshape(1, 1, 5, 1),
                "filled": [4],
            },
            expected={"y": [[[[2.0], [2.5]]]]},
            known=[Known("onnxruntime<1.28", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
