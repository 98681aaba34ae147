"""The report's three whole networks must be right, and several times faster on optimised kernels."""

import os
from dataclasses import replace
from functools import partial

from opgold import Case, Claim, Onnx, Relative, Requires, Suite, Tolerance
from opgold.zoo import inception_v3, mobilenet_v2, picture, quantise, quantise_input, resnet50, trace

INTERPRETERS = ["luci", "onert", "litert:reference", "litert:builtin", "litert:xnnpack"]
# Each with its input size, and the seconds a sample that the report saw before and after it optimised Conv2D.
NETWORKS = {
    "MobileNetV2": (mobilenet_v2, 224, [0.4, 0.1]),
    "InceptionV3": (inception_v3, 299, [5.2, 0.8]),
    "ResNet50": (resnet50, 224, [None, 0.7]),
}
CALIBRATION_SAMPLES = 1000
# LiteRT's builtin kernels are the optimised ones that luci-interpreter took from TensorFlow Lite.
BUILTIN_IS_FASTER = Relative(on="litert:builtin", runtime="litert:reference", at_most=1 / 4, seconds=2)
# So XNNPACK is 4 times faster too, shown without timing the reference kernels all over again.
XNNPACK_IS_FASTER = Relative(on="litert:xnnpack", runtime="litert:builtin", at_most=1, seconds=1)
LARGE = ("InceptionV3", "ResNet50")
PATIENCE = Requires("OPGOLD_SLOW=1, as timing the reference kernels takes a minute", lambda _: os.getenv("OPGOLD_SLOW"))
# Each layer may round a step away from the oracle, and the next inherits that. Every runtime here ends up to 3 steps
# off on x86-64, and other processors round elsewhere. Another picture moves the logits by 20 steps or more.
WHOLE_NETWORK = Tolerance(steps=4)
TIMEOUT = 600  # a Debug build of luci, which is ONE's default, takes two minutes over InceptionV3


def in_uint8(build, image):
    model = build()
    return quantise(model, "uint8", trace(model, {"image": image}))


def cases(name, build, size, reported_s):
    image = picture(size)
    floats = Case(
        f"{name}-float32",
        Onnx.made_by(build),
        inputs={"image": image},
        budgets=[BUILTIN_IS_FASTER, XNNPACK_IS_FASTER],
        timeout=TIMEOUT,
        tags={"network": name, "dtype": "float32", "samples": CALIBRATION_SAMPLES, "reported_s": reported_s},
    )
    if name in LARGE:
        yield replace(floats, budgets=XNNPACK_IS_FASTER)
        yield replace(floats, name=f"{name}-timed", runtimes="litert:builtin", requires=PATIENCE, tags={})
    else:
        yield floats
    yield Case(
        f"{name}-uint8",
        Onnx.made_by(partial(in_uint8, build, image)),
        inputs={"image": quantise_input(image, "uint8")},
        tolerance=WHOLE_NETWORK,
        timeout=TIMEOUT,
        tags={"network": name, "dtype": "uint8"},
    )


suite = Suite(
    issue="https://github.com/Samsung/ONE/issues/1157",
    claim=Claim(runtime="luci", also_in="operators.py"),
    runtimes=INTERPRETERS,
    cases=[case for name, network in NETWORKS.items() for case in cases(name, *network)],
)
