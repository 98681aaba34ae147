"""On the simulated NPU, a quantised GlobalAveragePool cannot run if both its integers and its floats are outputs.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite, uniform

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
POOL = """
    mean = GlobalAveragePool(x)
    steps = QuantizeLinear(mean, scale, zero)
    y = DequantizeLinear(steps, scale, zero)
"""
REFUSED = Known("onnxruntime:qnn>=2.4", outcome="refused", stage="run", message="Inconsistent output sizes")


def pool(**outputs):
    return Onnx(POOL, constants={"scale": 0.025, "zero": np.uint8(128)}, outputs={**outputs, "y": "float[1,2,1,1]"})


case = partial(
    Case,
    inputs={"x": uniform(shape=(1, 2, 2, 2))},
    placement=Placement(takes="some"),
    requires=FLOATS,
    tags={"seen": "only in the simulator"},
)

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[case("both", pool(steps="uint8[1,2,1,1]"), known=REFUSED), case("floats-only", pool())],
)
