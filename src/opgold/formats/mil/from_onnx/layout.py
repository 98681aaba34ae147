"""Operators that make, move or retype values without computing on them."""

import numpy as np

from opgold.formats.mil.from_onnx.node import Lowering, Node, Operand
from opgold.formats.onnx.reading import constant_from

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "edge": "replicate"}
_CAST_TYPES = {"float32": "fp32", "float16": "fp16"}


def _constant(node: Node) -> Operand:
    if (value := constant_from(node.attribute)) is None:
        raise node.refuse(f"its attribute {node.proto.attribute[0].name} cannot be expressed")
    return value


def _reshape(*attributes: str) -> Lowering:
    """For an operator whose attributes and second input say no more than the inferred shape does."""

    def lowering(node: Node) -> Operand:
        node.constant(1)
        for name in attributes:
            node.attribute(name)
        if node.inputs[0] and node.inputs[0].constant is not None:  # it stays a constant, of whatever type
            return np.reshape(node.required_constant(0), node.shape)
        x = node.input(floats_only=False)
        return x.operand if x.shape == node.shape else node.reshaped(x, node.shape)

    return lowering


def _transpose(node: Node) -> Operand:
    x = node.input(floats_only=False)
    perm = node.attribute("perm", list(reversed(range(len(x.shape)))))
    return node.call("transpose", x=x, perm=perm) if perm else x.operand


def _concat(node: Node) -> Operand:
    values = [node.input(index, floats_only=False) for index in range(len(node.inputs))]
    return node.call("concat", values=values, axis=node.attribute("axis"))


def _pad(node: Node) -> Operand:
    x = node.input()
    mode = node.require("mode", *_PAD_MODES)
    pads, value, axes = node.setting("pads", 1), node.setting("value", 2), node.constant(3)
    if min(pads, default=0) < 0:
        raise node.refuse(f"pads={pads} crops, and MIL's pad cannot")
    widths = np.zeros((len(x.shape), 2), np.int32)
    widths[slice(None) if axes is None else axes] = np.reshape(pads, (2, -1)).T
    if not widths.any():
        return x.operand
    if mode != "constant" and (widths.max(axis=1) > np.array(x.shape) - (mode == "reflect")).any():
        raise node.refuse(f"pads={pads} is wider than MIL allows with mode={mode} on the shape {list(x.shape)}")
    first_padded = widths.any(axis=1).argmax()
    fill = node.number(0 if value is None else value)
    return node.call("pad", x=x, pad=widths[first_padded:].ravel(), mode=_PAD_MODES[mode], constant_val=fill)


def _cast(node: Node) -> Operand:
    for name in ("to", "saturate", "round_mode"):  # the last two concern only 8-bit floats
        node.attribute(name)
    if node.dtype.name not in _CAST_TYPES:
        raise node.refuse(f"to={node.dtype} is neither float32 nor float16")
    return node.call("cast", x=node.input(floats_only=False), dtype=_CAST_TYPES[node.dtype.name])


LOWERINGS: dict[str, Lowering] = {
    "Cast": _cast,
    "Concat": _concat,
    "Constant": _constant,
    "Flatten": _reshape("axis"),
    "Identity": _reshape(),
    "Pad": _pad,
    "Reshape": _reshape("allowzero"),
    "Squeeze": _reshape("axes"),
    "Transpose": _transpose,
    "Unsqueeze": _reshape("axes"),
}
