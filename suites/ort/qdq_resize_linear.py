"""Dropping the quantisation around a linear Resize makes it truncate where it should round.

That is only one step off, so the case asks for an exact match. None of its values lies on a tie.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, Tolerance

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28448",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "doubling",
            Onnx(
                """
                real = DequantizeLinear(x, scale, zero)
                wide = Resize<mode="linear", coordinate_transformation_mode="half_pixel">(real, , , sizes)
                y = QuantizeLinear(wide, scale, zero)
                """,
                constants={"scale": 1.0, "zero": np.int8(0), "sizes": [1, 1, 1, 8]},
            ),
            inputs={"x": np.int8([[[[0, 11, 30, 9]]]])},
            tolerance=Tolerance(steps=0),
            known=[Known("onnxruntime>=1.15,<1.27", outcome="wrong", mismatch="values")],
        ),
    ],
)
