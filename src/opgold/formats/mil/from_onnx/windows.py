"""Convolutions and pools."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opgold.formats.mil.from_onnx.node import Lowering, Node, Operand, Tensor

Sizes = NDArray[Any]  # one integer for each spatial dimension


class _Window:
    """The attributes that all of these operators share."""

    def __init__(self, node: Node, weight: Tensor | None = None) -> None:
        self.node = node
        self.sizes = np.array(node.input().shape[2:])
        rank = len(self.sizes)
        if not 1 <= rank <= 3:
            raise node.refuse(f"it has {rank} spatial dimensions, and MIL takes 1 to 3")
        kernel = node.require("kernel_shape", list(weight.shape[2:])) if weight else node.attribute("kernel_shape")
        self.strides = np.array(node.attribute("strides", [1] * rank))
        self.dilations = np.array(node.attribute("dilations", [1] * rank))
        self.spans = (np.array(kernel) - 1) * self.dilations + 1
        self.auto_pad = node.require("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        self.same = self.auto_pad.startswith("SAME")
        self.before, self.after = np.reshape(node.attribute("pads", [0] * 2 * rank), (2, rank))
        if self.auto_pad != "NOTSET" and (self.before.any() or self.after.any()):
            raise node.refuse(f"it has both pads and auto_pad={self.auto_pad}")

    def share_out(self, total: Sizes) -> None:
        """Split each dimension's padding. Only SAME_UPPER puts an odd element at the end."""
        self.before = total // 2 if self.auto_pad == "SAME_UPPER" else total - total // 2
        self.after = total - self.before

    def resolve_same(self) -> None:
        if self.same:
            self.share_out(np.maximum((self.sizes - 1) // self.strides * self.strides + self.spans - self.sizes, 0))

    def padding(self) -> dict[str, Any]:
        """As MIL's own pad_type, where the deployment target has it."""
        if self.auto_pad == "SAME_UPPER":
            return {"pad_type": "same"}
        if self.auto_pad == "SAME_LOWER" and self.node.deployment_target != "iOS15":
            return {"pad_type": "same_lower"}
        return _custom(self.before, self.after)

    def set_result(self, sizes: Sizes) -> None:
        if (sizes < 1).any():
            raise self.node.refuse(f"its result would have the spatial size {sizes.tolist()}")
        self.node.shape = (*self.node.shape[:2], *sizes.tolist())


def _interleaved(before: Sizes, after: Sizes) -> list[int]:
    return [int(width) for pair in zip(before, after, strict=True) for width in pair]


def _custom(before: Sizes, after: Sizes) -> dict[str, Any]:
    pad = _interleaved(before, after)
    return {"pad_type": "custom", "pad": pad} if any(pad) else {"pad_type": "valid"}


def _convolve(op: str, window: _Window, padding: dict[str, Any], extension: Sizes | None = None) -> Operand:
    """`extension` adds elements at the end, which hold the bias alone."""
    node = window.node
    bias = node.optional(2)
    extended = extension is not None and extension.any()
    built_in = bias if bias and bias.constant is not None and not extended else None
    y = node.call(
        op,
        x=node.input(0),
        weight=node.input(1),
        bias=built_in,
        strides=window.strides.tolist(),
        dilations=window.dilations.tolist(),
        groups=node.attribute("group"),
        **padding,
    )
    if extension is not None and extended:
        y = node.call("pad", x=y, pad=_interleaved(0 * extension, extension), constant_val=node.number(0))
    if bias and not built_in:
        y = node.call("add", x=y, y=node.reshaped(bias, [*bias.shape] + [1] * len(window.sizes)))
    return y


def _conv(node: Node) -> Operand:
    window = _Window(node, node.input(1))
    window.resolve_same()
    window.set_result((window.before + window.sizes + window.after - window.spans) // window.strides + 1)
    return _convolve("conv", window, window.padding())


def _conv_transpose(node: Node) -> Operand:
    """Always with explicit pads: MIL's has no output_padding, and the Builder fails on same_lower."""
    window = _Window(node, node.input(1))
    output_padding = np.array(node.attribute("output_padding", [0] * len(window.sizes)))
    full = (window.sizes - 1) * window.strides + window.spans + output_padding
    output_shape = node.attribute("output_shape")
    if output_shape or window.same:
        wanted = np.array(output_shape) if output_shape else window.sizes * window.strides
        if wanted.shape != full.shape or (wanted > full).any():
            asked = f"output_shape={output_shape}" if output_shape else f"auto_pad={window.auto_pad}"
            raise node.refuse(f"{asked} does not fit within the full result, {full.tolist()}")
        window.share_out(full - wanted)
    window.set_result(full - window.before - window.after)
    cropped = window.after - output_padding
    return _convolve("conv_transpose", window, _custom(window.before, np.maximum(cropped, 0)), np.maximum(-cropped, 0))


def _pool(op: str, node: Node) -> Operand:
    window = _Window(node)
    node.require("dilations", [1] * len(window.sizes))
    window.resolve_same()
    if (np.maximum(window.before, window.after) >= window.spans).any():
        raise node.refuse(f"pads={node.attribute('pads')} leaves a window with nothing but padding")
    padded = window.before + window.sizes + window.after
    # MIL's ceil_mode needs symmetric pads and two dimensions at most, so lower it to padding that does not count.
    overhang = np.zeros_like(padded)
    if node.attribute("ceil_mode") and window.auto_pad == "NOTSET":
        overhang = (window.spans - padded) % window.strides
        overhang[padded + overhang - window.spans >= window.before + window.sizes] = 0  # it starts past the input
    window.set_result((padded + overhang - window.spans) // window.strides + 1)

    x = node.input().operand
    padding = _custom(window.before, window.after + overhang) if overhang.any() else window.padding()
    if op == "max_pool":
        node.attribute("storage_order")  # it matters only to Indices, which is refused
    else:
        pads_count = bool(node.attribute("count_include_pad"))
        if pads_count and overhang.any():
            x = node.call("pad", x=x, pad=_interleaved(window.before, window.after), constant_val=node.number(0))
            padding, pads_count = _custom(0 * overhang, overhang), False
        padding["exclude_padding_from_average"] = not pads_count
    return node.call(op, x=x, kernel_sizes=window.spans.tolist(), strides=window.strides.tolist(), **padding)


def _global_pool(op: str, node: Node) -> Operand:
    x = node.input()
    axes = list(range(2, len(x.shape)))
    return node.call(op, x=x, axes=axes, keep_dims=True) if axes else x.operand


LOWERINGS: dict[str, Lowering] = {
    "AveragePool": partial(_pool, "avg_pool"),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "GlobalAveragePool": partial(_global_pool, "reduce_mean"),
    "GlobalMaxPool": partial(_global_pool, "reduce_max"),
    "MaxPool": partial(_pool, "max_pool"),
}
