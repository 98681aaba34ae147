"""On the simulated NPU, a trilinear Resize of floats gives -98304 everywhere.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Placement, Requires, Suite, uniform

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])


def case(name, axes, **fields):
    return Case(
        name,
        Onnx('y = Resize<mode="linear">(x, "", scales)', constants={"scales": [1.0, 1.0] + [2.0] * axes}),
        inputs={"x": uniform(1, 2, shape=(1, 1) + (2,) * axes)},
        placement=Placement(takes="all"),
        requires=FLOATS,
        tags={"seen": "only in the simulator"},
        **fields,
    )


suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case("trilinear", 3, known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values")),
        case("bilinear", 2),
    ],
)
