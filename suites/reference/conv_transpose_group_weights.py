"""onnx.reference's grouped ConvTranspose fails unless it has as many outputs as inputs.

It cuts the weights into groups by the output channels, although their first axis is the input's. It has groups from
1.17, and https://github.com/onnx/onnx/pull/8446 mended another slice there. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Releases, Requires, Suite

HAS_GROUPS = Requires("onnx 1.17 or later", Releases.parse("onnx.reference>=1.17").has)

suite = Suite(
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "four-channels-to-two",
            Onnx("y = ConvTranspose<group=2>(x, w)", constants={"w": [[[1.0]], [[2.0]], [[3.0]], [[4.0]]]}),
            inputs={"x": [[[1.0], [10.0], [1.0], [10.0]]]},
            expected={"y": [[[21.0], [43.0]]]},
            requires=HAS_GROUPS,
            known=[Known("onnx.reference>=1.17", outcome="refused", stage="run", message="cannot reshape array")],
        ),
    ],
)
