"""Split kills the process when some of its outputs are left unnamed.

onnx's checker accepts the model. But Split's outputs are variadic rather than optional, so a clean refusal would be
a fair fix too.
"""

import numpy as np

from opgold import Case, Claim, Known, Onnx, Suite, uniform

QUANTISED = """
    real = DequantizeLinear(x, scale, zero)
    "", half = Split(real, sizes)
    y = QuantizeLinear(half, scale, zero)
"""
UNOPTIMISED = Known("onnxruntime:unoptimised>=1.15", outcome="crash", stage="run", signal="SIGSEGV")

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/18601",
    runtimes=["onnxruntime"],
    claim=Claim(runtime="onnxruntime"),
    cases=[
        Case(
            "middle-third-only",
            Onnx('"", y, "" = Split<num_outputs=3>(x)', opset=18, outputs={"y": "float[2]"}),
            inputs={"x": uniform(shape=(6,))},
            known=[Known("onnxruntime>=1.15", outcome="crash", stage="run", signal="SIGSEGV", also="unoptimised")],
        ),
        Case(
            "folded",
            Onnx('"", half = Split(k, sizes)  y = Add(x, half)', constants={"k": [1.0, 2.0], "sizes": [1, 1]}),
            inputs={"x": [0.5]},
            known=[Known("onnxruntime>=1.15", outcome="crash", stage="load", signal="SIGSEGV"), UNOPTIMISED],
        ),
        Case(
            "quantised",
            Onnx(
                QUANTISED,
                constants={"scale": 0.5, "zero": np.uint8(100), "sizes": [1, 1]},
            ),
            inputs={"x": np.uint8([127, 46])},
            known=[
                Known("onnxruntime>=1.15,<1.17", outcome="crash", stage="run", signal="SIGSEGV"),
                Known("onnxruntime>=1.17", outcome="refused", stage="load", message="number of splits"),
                UNOPTIMISED,
            ],
        ),
    ],
)
