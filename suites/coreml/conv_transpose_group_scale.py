"""coremltools folds a scale or a batch_norm into the wrong channels of a conv_transpose that has groups.

The passes are common::fuse_conv_scale and common::fuse_conv_batchnorm. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

WRONG = Known("coreml:emulated", outcome="wrong", mismatch="values")
STATISTICS = {name: uniform(0.5, 2, shape=(4,)) for name in ("gamma", "beta", "mean", "variance")}
FOLLOWERS = {
    "scale": ("Mul(spread, scale)", {"scale": uniform(shape=(1, 4, 1, 1))}),
    "batchnorm": ("BatchNormalization(spread, gamma, beta, mean, variance)", STATISTICS),
}


def case(name, follower, groups, passes, **fields):
    text, constants = FOLLOWERS[follower]
    model = Onnx(
        f"spread = ConvTranspose<group={groups}>(x, w)  y = {text}",
        constants={"w": uniform(shape=(4, 4 // groups, 2, 2)), **constants},
    )
    return Case(name, model, inputs={"x": uniform(shape=(1, 4, 2, 3))}, options={"pass_pipeline": passes}, **fields)


suite = Suite(
    runtimes=["coreml:emulated"],
    cases=[
        *(case(name, name, 2, [f"common::fuse_conv_{name}"], known=WRONG) for name in FOLLOWERS),
        case("default-passes", "batchnorm", 2, None, known=WRONG),
        case("no-passes", "batchnorm", 2, []),
        case("one-group", "batchnorm", 1, None),
    ],
)
