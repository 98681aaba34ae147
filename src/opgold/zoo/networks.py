"""MobileNetV2, InceptionV3 and ResNet50 at their true topology and size, with seeded weights.

Each is in the form that TensorFlow exports for inference: its padding, its classifier and its last operator. All take
one `image` and give `logits`, since probabilities or a class alone would hide most errors.
"""

from functools import partial

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from opgold.suite.inputs import uniform
from opgold.zoo.networks_builder import Features, NetworkBuilder

CLASSES = 1000

# Expansion, channels, repeats and first stride.
_MOBILENET_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)
_RESNET_STAGES = ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2))  # width, repeats and first stride
_BRANCH_GAIN = 0.5  # keeps a residual branch from drowning the path around it
# Spreads the logits until the best probability is several steps of 1/256, but not so far that Softmax magnifies a step.
_CLASSIFIER_GAIN = 9


def picture(size: int, seed: int = 3) -> NDArray[np.float32]:
    """An input in (-1, 1) with coloured patches at several scales. Plain noise would average out in the last pool.

    On the default picture ResNet50's best class leads by more than rounding can close, in 8 bits too.
    """
    image = np.zeros((1, 3, size, size), np.float32)
    for cells, strength in ((1, 0.3), (3, 0.3), (12, 0.2), (size, 0.2)):
        patches = uniform(-strength, strength, shape=(1, 3, cells, cells), seed=seed).draw(f"picture/{cells}")
        cell_of = np.arange(size) * cells // size
        image += patches[:, :, cell_of][..., cell_of]
    return image


def mobilenet_v2() -> onnx.ModelProto:
    """From a 1×3×224×224 `image` to 1×1000 `logits` and `probabilities`."""
    net = NetworkBuilder("mobilenet_v2", 224)
    x = net.conv(net.image, 32, 3, 2, activation="relu6")
    blocks = [
        (expansion, channels, stride if repeat == 0 else 1)
        for expansion, channels, repeats, stride in _MOBILENET_STAGES
        for repeat in range(repeats)
    ]
    for number, (expansion, channels, stride) in enumerate(blocks, 1):
        net.block = f"block{number}"
        residual = stride == 1 and channels == x.channels
        y = net.conv(x, x.channels * expansion, activation="relu6") if expansion > 1 else x
        y = net.conv(y, y.channels, 3, stride, activation="relu6", depthwise=True)
        y = net.conv(y, channels, activation=None, gain=_BRANCH_GAIN if residual else 1)
        x = net.add(x, y) if residual else y
    net.block = "head"
    x = net.pool("AveragePool", net.conv(x, 1280, activation="relu6"), 7, 1, "valid")
    x = net.conv(x, CLASSES, activation=None, gain=_CLASSIFIER_GAIN)
    net.node("Reshape", [x.name, net.constant("shape", np.array([1, CLASSES], np.int64))], "logits")
    return _with_softmax(net)


def resnet50() -> onnx.ModelProto:
    """Version 1.5. From a 1×3×224×224 `image` to 1×1000×1×1 `logits` and the 1×1×1 `class`."""
    net = NetworkBuilder("resnet50", 224)
    x = net.pool("MaxPool", net.conv(net.image, 64, 7, 2, "symmetric"), 3, 2, "same")
    blocks = [
        (width, stride if repeat == 0 else 1) for width, repeats, stride in _RESNET_STAGES for repeat in range(repeats)
    ]
    for number, (width, stride) in enumerate(blocks, 1):
        net.block = f"block{number}"
        y = net.conv(net.conv(x, width), width, 3, stride, "symmetric")
        y = net.conv(y, 4 * width, activation=None, gain=_BRANCH_GAIN)
        shortcut = x if x.channels == y.channels else net.conv(x, y.channels, 1, stride, activation=None)
        x = net.activate(net.add(shortcut, y), "relu")
    net.block = "head"
    x = Features(net.node("ReduceMean", [x.name], axes=[2, 3], keepdims=1), x.channels, 1)
    net.conv(x, CLASSES, activation=None, gain=_CLASSIFIER_GAIN, output="logits")
    net.node("ArgMax", ["logits"], "class", axis=1, keepdims=0)
    return net.model(
        helper.make_tensor_value_info("logits", TensorProto.FLOAT, (1, CLASSES, 1, 1)),
        helper.make_tensor_value_info("class", TensorProto.INT64, (1, 1, 1)),
    )


def inception_v3() -> onnx.ModelProto:
    """Without the auxiliary classifier. From a 1×3×299×299 `image` to 1×1000 `logits` and `probabilities`."""
    net = NetworkBuilder("inception_v3", 299)
    x = net.conv(net.conv(net.conv(net.image, 32, 3, 2, "valid"), 32, 3, 1, "valid"), 64, 3)
    x = net.conv(net.conv(net.pool("MaxPool", x, 3, 2, "valid"), 80), 192, 3, 1, "valid")
    x = net.pool("MaxPool", x, 3, 2, "valid")
    blocks = [
        *(partial(_mixed_35, pooled=pooled) for pooled in (32, 64, 64)),
        partial(_reduce_to_17),
        *(partial(_mixed_17, width=width) for width in (128, 160, 160, 192)),
        partial(_reduce_to_8),
        *[partial(_mixed_8)] * 2,
    ]
    for number, block in enumerate(blocks, 1):
        net.block = f"block{number}"
        x = block(net, x)
    net.block = "head"
    x = net.pool("AveragePool", x, 8, 1, "valid")
    flat = net.node("Flatten", [x.name])
    net.node("Gemm", [flat, *net.weights((CLASSES, x.channels), gain=_CLASSIFIER_GAIN)], "logits", transB=1)
    return _with_softmax(net)


def _mixed_35(net: NetworkBuilder, x: Features, pooled: int) -> Features:
    return net.concat(
        net.conv(x, 64),
        net.conv(net.conv(x, 48), 64, 5),
        net.conv(net.conv(net.conv(x, 64), 96, 3), 96, 3),
        net.conv(net.pool("AveragePool", x, 3, 1, "same"), pooled),
    )


def _reduce_to_17(net: NetworkBuilder, x: Features) -> Features:
    return net.concat(
        net.conv(x, 384, 3, 2, "valid"),
        net.conv(net.conv(net.conv(x, 64), 96, 3), 96, 3, 2, "valid"),
        net.pool("MaxPool", x, 3, 2, "valid"),
    )


def _mixed_17(net: NetworkBuilder, x: Features, width: int) -> Features:
    deep = net.conv(x, width)
    for kernel in ((7, 1), (1, 7), (7, 1)):
        deep = net.conv(deep, width, kernel)
    return net.concat(
        net.conv(x, 192),
        net.conv(net.conv(net.conv(x, width), width, (1, 7)), 192, (7, 1)),
        net.conv(deep, 192, (1, 7)),
        net.conv(net.pool("AveragePool", x, 3, 1, "same"), 192),
    )


def _reduce_to_8(net: NetworkBuilder, x: Features) -> Features:
    return net.concat(
        net.conv(net.conv(x, 192), 320, 3, 2, "valid"),
        net.conv(net.conv(net.conv(net.conv(x, 192), 192, (1, 7)), 192, (7, 1)), 192, 3, 2, "valid"),
        net.pool("MaxPool", x, 3, 2, "valid"),
    )


def _mixed_8(net: NetworkBuilder, x: Features) -> Features:
    trunks = net.conv(x, 384), net.conv(net.conv(x, 448), 384, 3)
    return net.concat(
        net.conv(x, 320),
        *(net.conv(trunk, 384, kernel) for trunk in trunks for kernel in ((1, 3), (3, 1))),
        net.conv(net.pool("AveragePool", x, 3, 1, "same"), 192),
    )


def _with_softmax(net: NetworkBuilder) -> onnx.ModelProto:
    net.node("Softmax", ["logits"], "probabilities", axis=1)
    names = "logits", "probabilities"
    return net.model(*(helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, CLASSES)) for name in names))
