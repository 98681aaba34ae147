"""MatMulNBits ignores packed zero points when it is also given g_idx, as models in GPTQ's order are.

It takes the default of 8 in their place. The same zero points as floats are the control.
"""

import numpy as np

from opgold import Case, Known, Onnx, Releases, Requires, Suite, integers, uniform

HAS_GROUPS = Requires("onnxruntime 1.18, for g_idx", Releases.parse("onnxruntime>=1.18").has)
X = {"a": uniform(shape=(2, 64))}
IGNORED = Known("onnxruntime>=1.18", outcome="wrong", mismatch="values", also="unoptimised")


def product(zeros: np.ndarray) -> Onnx:
    return Onnx(
        "y = com.microsoft.MatMulNBits<K=64, N=2, bits=4, block_size=32>(a, w, scales, zeros, groups)",
        constants={
            "w": integers(0, 256, shape=(2, 2, 16), dtype="uint8"),
            "scales": uniform(0.03, 0.07, shape=(4,)),
            "zeros": zeros,
            "groups": np.arange(64, dtype=np.int32) % 2,
        },
        domains={"com.microsoft": 1},
        outputs={"y": "float[2,2]"},
    )


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        Case("packed", product(np.uint8([0x21, 0x43])), inputs=X, requires=HAS_GROUPS, known=IGNORED),
        Case("floats", product(np.float32([1, 2, 3, 4])), inputs=X, requires=HAS_GROUPS),
    ],
)
