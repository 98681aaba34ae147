"""Assembles a convolutional network as ONNX, with seeded weights that are identical on every machine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from opgold.formats.onnx.graphs import new_model
from opgold.suite.inputs import uniform

Padding = Literal["same", "valid", "symmetric"]  # "same" is TensorFlow's, with any odd element at the end
Activation = Literal["relu", "relu6"] | None

_OPSET = 17
_BIAS = -0.06, 0.02  # mostly negative, which keeps different inputs from converging in the deep layers


@dataclass(frozen=True)
class Features:
    """A tensor of the network: one square image in NCHW."""

    name: str
    channels: int
    size: int


class NetworkBuilder:
    """Batch normalisation is taken as folded into the convolutions, as it is in a deployed model."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.image = Features("image", 3, size)
        self.block = "stem"  # begins the name of each node and weight that is added
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, NDArray[Any]] = {}

    def node(self, operator: str, inputs: Sequence[str], output: str | None = None, **attributes: Any) -> str:
        name = f"{self.block}/{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output or name], name, **attributes))
        return output or name

    def constant(self, role: str, value: NDArray[Any]) -> str:
        name = f"{self.block}/{role}_{len(self._nodes)}"
        self._constants[name] = value
        return name

    def weights(self, shape: Sequence[int], gain: float) -> list[str]:
        """A filter that scales the size of its input by about `gain`, and its bias."""
        bound = gain * math.sqrt(3 / math.prod(shape[1:]))
        seed = f"{self.name}/{len(self._nodes)}"
        return [
            self.constant("weight", uniform(-bound, bound, shape=shape).draw(f"{seed}/weight")),
            self.constant("bias", uniform(*_BIAS, shape=shape[:1]).draw(f"{seed}/bias")),
        ]

    def conv(
        self,
        x: Features,
        channels: int,
        kernel: int | tuple[int, int] = 1,
        stride: int = 1,
        padding: Padding = "same",
        *,
        activation: Activation = "relu",
        depthwise: bool = False,
        gain: float = 1.0,
        output: str | None = None,
    ) -> Features:
        window = (kernel, kernel) if isinstance(kernel, int) else kernel
        group = x.channels if depthwise else 1
        # A rectifier halves the power of its input. Making up for it keeps the signal alive to the last layer.
        weights = self.weights((channels, x.channels // group, *window), gain * math.sqrt(2 if activation else 1))
        attributes, size = _window(x.size, window, stride, padding)
        y = Features(self.node("Conv", [x.name, *weights], output, group=group, **attributes), channels, size)
        return self.activate(y, activation)

    def activate(self, x: Features, activation: Activation) -> Features:
        if activation is None:
            return x
        if activation == "relu":
            return Features(self.node("Relu", [x.name]), x.channels, x.size)
        bounds = [self.constant(role, np.array(bound, np.float32)) for role, bound in (("min", 0), ("max", 6))]
        return Features(self.node("Clip", [x.name, *bounds]), x.channels, x.size)

    def pool(self, operator: str, x: Features, kernel: int, stride: int, padding: Padding) -> Features:
        attributes, size = _window(x.size, (kernel, kernel), stride, padding)
        return Features(self.node(operator, [x.name], **attributes), x.channels, size)

    def add(self, a: Features, b: Features) -> Features:
        return Features(self.node("Add", [a.name, b.name]), a.channels, a.size)

    def concat(self, *branches: Features) -> Features:
        name = self.node("Concat", [branch.name for branch in branches], axis=1)
        return Features(name, sum(branch.channels for branch in branches), branches[0].size)

    def model(self, *outputs: onnx.ValueInfoProto) -> onnx.ModelProto:
        size = self.image.size
        image = helper.make_tensor_value_info(self.image.name, TensorProto.FLOAT, (1, 3, size, size))
        graph = helper.make_graph(self._nodes, self.name, [image], outputs)
        model = new_model(graph, _OPSET)
        # Added last, because each helper above copies what it is given.
        model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in self._constants.items())
        return model


def _window(size: int, kernel: tuple[int, int], stride: int, padding: Padding) -> tuple[dict[str, Any], int]:
    """The attributes of a sliding window, and the size of its result."""
    if padding == "same":
        totals = [max((-(-size // stride) - 1) * stride + extent - size, 0) for extent in kernel]
    else:
        totals = [extent - 1 if padding == "symmetric" else 0 for extent in kernel]
    pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    attributes = {"kernel_shape": kernel, "strides": (stride, stride), "pads": pads}
    return attributes, (size + totals[0] - kernel[0]) // stride + 1
