"""On a core with fp16 arithmetic, a float16 GELU is fused into com.microsoft.Gelu, which has no kernel for it.

Also reported as https://github.com/microsoft/onnxruntime/issues/32186, and fixed by
https://github.com/microsoft/onnxruntime/pull/32431.
"""

import numpy as np

from opgold import Case, Known, Onnx, Requires, Suite, uniform

NATIVE_FP16 = Requires("a core with fp16 arithmetic", lambda on: on.facts.get("native_fp16"))

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/32386",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "spelt-with-erf",
            Onnx(
                """
                scaled = Div(x, root_two)
                erf = Erf(scaled)
                gate = Add(erf, one)
                gated = Mul(x, gate)
                y = Mul(gated, half)
                """,
                constants={"root_two": np.float16(2**0.5), "one": np.float16(1), "half": np.float16(0.5)},
            ),
            inputs={"x": uniform(0, 2, shape=(2, 8), dtype="float16")},
            known=[
                Known(
                    "onnxruntime>=1.24,<1.30",
                    outcome="refused",
                    stage="load",
                    message="kernel for com.microsoft.Gelu",
                    requires=NATIVE_FP16,
                )
            ],
        ),
    ],
)
