"""On the simulated NPU, a Conv with a 3×1 kernel gives mostly zeros if its width is padded too.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

from opgold import Case, Known, Onnx, Placement, Requires, Suite, uniform

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
IMAGE = {"x": uniform(1, 2, shape=(1, 1, 4, 4))}


def conv(pads):
    return Onnx(f"y = Conv<pads={pads}>(x, w)", constants={"w": uniform(1, 2, shape=(1, 1, 3, 1))})


case = partial(
    Case, inputs=IMAGE, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"}
)

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case("both-axes", conv([1, 1, 1, 1]), known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values")),
        case("height-only", conv([1, 0, 1, 0])),
    ],
)
