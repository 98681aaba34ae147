"""On the simulated NPU, a cubic Resize with exclude_outside is wrong at the edges.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])


def resize(exclude):
    return Onnx(
        f'y = Resize<mode="cubic", exclude_outside={exclude}>(x, "", scales)',
        constants={"scales": [1.0, 1.0, 1.0, 2.0]},
    )


case = partial(
    Case,
    inputs={"x": [[[[1.0, -3.0]]]]},
    placement=Placement(takes="all"),
    requires=FLOATS,
    tags={"seen": "only in the simulator"},
)

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case("excluded", resize(1), known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values")),
        case("included", resize(0)),
    ],
)
