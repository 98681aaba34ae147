"""Per-channel static quantisation loses the bias of a channel whose weights are nearly zero.

The bias is held in int32, at the scale of the input times that of the channel's weights, and does not fit. The report
gives the symptom, on MobileNetV3. This cause is reconstructed from it.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, Tolerance, uniform

LOST = Known("onnxruntime.quantization<1.20.1", outcome="wrong", mismatch="values", message="SQNR")
# An x86 core without VNNI saturates sums of signed 8-bit weights. These avoid that: seven bits, or unsigned ones, since
# 1.19.2 ignores reduce_range where a tensor has one scale.
PER_CHANNEL = {"per_channel": True, "reduce_range": True}
PER_TENSOR = {"weight_type": "QUInt8", "activation_type": "QUInt8"}
SHAPE = (1, 8, 8, 8)
FOUR_LAYERS = """
    c0 = Conv<pads=[1, 1, 1, 1]>(x, w0, b0)   r0 = Relu(c0)
    c1 = Conv<pads=[1, 1, 1, 1]>(r0, w1, b1)  r1 = Relu(c1)
    c2 = Conv<pads=[1, 1, 1, 1]>(r1, w2, b2)  r2 = Relu(c2)
    y = Conv<pads=[1, 1, 1, 1]>(r2, w3, b3)
"""


def network(name, *, faint, options=PER_CHANNEL, known=()):
    """`faint` scales the weights of one channel of the second layer, which leaves that channel to its bias."""
    constants = {f"w{n}": uniform(-0.25, 0.25, shape=(8, 8, 3, 3)).draw(f"w{n}") for n in range(4)}
    constants |= {f"b{n}": uniform(-0.25, 0.25, shape=(8,)).draw(f"b{n}") for n in range(4)}
    constants["w1"][2] *= np.float32(faint)
    constants["b1"][2] = 1.5
    calibration = [{"x": uniform(shape=SHAPE, seed=seed).draw("x")} for seed in range(16)]
    return Case(
        name,
        Onnx(FOUR_LAYERS, constants=constants),
        inputs={"x": uniform(shape=SHAPE)},
        options={**options, "calibration": calibration},
        tolerance=Tolerance(min_sqnr=25),
        known=known,
    )


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/11415",
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        network("faint-channel", faint=1e-8, known=[LOST]),
        network("faint-channel-per-tensor", faint=1e-8, options=PER_TENSOR),
        network("ordinary-channel", faint=1),
    ],
)
