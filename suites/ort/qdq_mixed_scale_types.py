"""The optimiser throws on a QuantizeLinear with a float32 scale whose DequantizeLinear has a float16 one."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/23771",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "float32-in-float16-out",
            Onnx(
                """
                first = QuantizeLinear(x, wide, zero)
                narrowed = DequantizeLinear(first, narrow, zero)
                second = QuantizeLinear(narrowed, narrow, zero)
                y = DequantizeLinear(second, narrow, zero)
                """,
                opset=19,
                constants={"wide": 0.5, "narrow": np.float16(0.5), "zero": np.uint8(128)},
            ),
            inputs={"x": [-3.0, 0.5, 8.0]},
            known=[Known("onnxruntime<1.21", outcome="refused", stage="load", message="Tensor type mismatch")],
        ),
    ],
)
