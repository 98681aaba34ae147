"""LiteRT aborts the process on a quantised Add whose output's scale is a millionth of its inputs'."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

TEXT = """
    left = DequantizeLinear(a, scale, zero)
    right = DequantizeLinear(b, scale, zero)
    total = Add(left, right)
    y = QuantizeLinear(total, output_scale, zero)
"""


def case(name, output_scale, **fields):
    constants = {"scale": np.float32(1), "output_scale": np.float32(output_scale), "zero": np.int8(0)}
    return Case(
        name, Onnx(TEXT, constants=constants), inputs={"a": np.int8([5, -7, 3]), "b": np.int8([-5, 6, -2])}, **fields
    )


ABORTS = Known("litert", also=["xnnpack", "builtin", "reference"], outcome="crash", stage="load", signal="SIGABRT")

suite = Suite(
    issue="https://github.com/tensorflow/tensorflow/issues/60815",
    runtimes=["litert"],
    # XNNPACK declines an output scale as small as 1e-3, so only an ordinary one is a control on every variant.
    cases=[case("tiny", 1e-6, known=ABORTS), case("ordinary", 0.25)],
)
