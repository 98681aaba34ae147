"""coremltools' pass common::fuse_conv_bias drops the axis that a bias of a higher rank broadcasts in.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

WRONG = Known("coreml:emulated", outcome="wrong", mismatch="shape")


def case(name, bias, passes, **fields):
    constants = {"w": uniform(shape=(2, 1, 1)), "bias": uniform(shape=bias)}
    model = Onnx("c = Conv(x, w)  y = Add(c, bias)", constants=constants)
    return Case(name, model, inputs={"x": uniform(shape=(1, 1, 3))}, options={"pass_pipeline": passes}, **fields)


suite = Suite(
    runtimes=["coreml:emulated"],
    cases=[
        case("that-pass-alone", (1, 1, 2, 1), ["common::fuse_conv_bias"], known=WRONG),
        case("default-passes", (1, 1, 2, 1), None, known=WRONG),
        case("no-passes", (1, 1, 2, 1), []),
        case("same-rank", (1, 2, 1), None),
    ],
)
