"""GroupQueryAttention's sliding window holds one token too many, as it does not count the current one."""

import numpy as np

from opgold import Case, Known, Onnx, Releases, Requires, Suite, uniform

HAS_WINDOW = Requires("onnxruntime 1.18, for the operator on the CPU", Releases.parse("onnxruntime>=1.18").has)

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/25927",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "window-of-two",
            Onnx(
                """
                y, keys, values = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1, local_window_size=2>(
                    q, k, v, "", "", last, total
                )
                """,
                constants={"last": np.int32([3]), "total": np.int32(4)},
                domains={"com.microsoft": 1},
                outputs={"y": "float[1,4,8]"},
            ),
            inputs={name: uniform(shape=(1, 4, 8)) for name in "qkv"},
            contested="The fix changed what local_window_size means, to match the models that it is used for.",
            requires=HAS_WINDOW,
            known=[Known("onnxruntime>=1.18,<1.24", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
