"""On the simulated NPU, a 16-bit Conv gives only multiples of 256 × the input's scale × the weights' scale.

It is as if the lowest 8 bits of the sum were dropped. That shows once the output's step is finer: here by 32 times.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream issue is known for this finding.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite

WRONG = Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values")
TEXT = """
    real = DequantizeLinear(x, scale, zero)
    w = DequantizeLinear(w8, w_scale, w_zero)
    sum = Conv(real, w)
    y = QuantizeLinear(sum, scale, zero)
"""


def conv(weight_scale):
    grid = {"scale": np.float32(2**-13), "zero": np.uint16(32768)}
    weights = {"w8": np.uint8([[[[131]], [[126]]]]), "w_scale": np.float32(weight_scale), "w_zero": np.uint8(128)}
    return Onnx(TEXT, constants=grid | weights, opset=21)


case = partial(
    Case,
    inputs={"x": (25000 + np.arange(32) ** 2 * 13).astype("uint16").reshape(1, 2, 4, 4)},
    placement=Placement(takes="all"),
    tags={"seen": "only in the simulator"},
)

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[case("coarse-weights", conv(2**-3), known=WRONG), case("fine-weights", conv(2**-10))],
)
