"""On the simulated NPU, a 2×2 AveragePool with SAME_UPPER padding crashes the process.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream issue is known for this finding.
"""

from functools import partial

from opgold import Case, Known, Onnx, Placement, Requires, Suite, uniform

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
IMAGE = {"x": uniform(shape=(1, 3, 32, 32))}


def pool(padding):
    return Onnx(f'y = AveragePool<kernel_shape=[2, 2], auto_pad="{padding}">(x)')


case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "same-upper",
            pool("SAME_UPPER"),
            inputs=IMAGE,
            known=Known("onnxruntime:qnn>=2.4", outcome="crash", stage="run", signal="SIGSEGV"),
        ),
        case("valid", pool("VALID"), inputs=IMAGE),
    ],
)
