"""Whole networks through coremltools, in both precisions.

The two large ones are emulated only when `--runtime coreml:emulated` asks for it.
"""

from opgold import Case, Onnx, Suite
from opgold.zoo import inception_v3, mobilenet_v2, picture, resnet50

NETWORKS = {
    "MobileNetV2": (mobilenet_v2, 224, ["coreml", "coreml:emulated"]),
    "InceptionV3": (inception_v3, 299, ["coreml"]),
    "ResNet50": (resnet50, 224, ["coreml"]),
}

suite = Suite(
    cases=[
        Case(
            f"{name}-{precision}",
            Onnx.made_by(make),
            inputs={"image": picture(size)},
            runtimes=runtimes,
            options={"compute_precision": precision, "compute_units": "CPU_ONLY"},
        )
        for name, (make, size, runtimes) in NETWORKS.items()
        for precision in ("float32", "float16")
    ],
)
