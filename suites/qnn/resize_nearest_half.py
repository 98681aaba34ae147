"""On the simulated NPU, a nearest Resize by one half picks the last of each 2×2 block, and not the first.

Each output lies midway between inputs, and the default nearest_mode is round_prefer_floor: 1 to 8 as 2×4 must give 1
and 3, and gives 6 and 8.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream issue is known for this finding.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
WRONG = Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values")
IMAGE = np.arange(1, 9).reshape(1, 1, 2, 4)
HALF = {"half": np.float32([1, 1, 0.5, 0.5])}
GRID = {"scale": np.float32(1), "zero": np.uint8(0)}
QUANTISED = """
    real = DequantizeLinear(x, scale, zero)
    small = Resize<mode="nearest">(real, "", half)
    y = QuantizeLinear(small, scale, zero)
"""

case = partial(Case, placement=Placement(takes="all"), tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "float32",
            Onnx('y = Resize<mode="nearest">(x, "", half)', constants=HALF),
            inputs={"x": IMAGE.astype("float32")},
            requires=FLOATS,
            known=WRONG,
        ),
        case("uint8", Onnx(QUANTISED, constants=HALF | GRID), inputs={"x": IMAGE.astype("uint8")}, known=WRONG),
    ],
)
