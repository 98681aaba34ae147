"""Convolutions and pools. Their kernels know only SAME and VALID padding; any other needs a Pad in front."""

import math
from dataclasses import dataclass, replace
from typing import Any

from opgold.formats.lite.from_onnx.lowering import Call, Rule
from opgold.formats.lite.from_onnx.operators import padded
from opgold.formats.lite.from_onnx.program import Tensor
from opgold.formats.lite.from_onnx.values import NHWC, Value, like, permuted
from opgold.formats.lite.from_onnx.weights import filter_and_bias


@dataclass(frozen=True)
class _Sweep:
    """A window's path along one axis."""

    size: int
    extent: int  # of the window, dilation included
    stride: int
    steps: int
    before: int
    declared_after: int

    @property
    def after(self) -> int:
        """How much of the padding at the end a window reaches."""
        return max((self.steps - 1) * self.stride + self.extent - self.size - self.before, 0)

    @property
    def is_valid(self) -> bool:
        return self.before == self.after == 0

    @property
    def is_same(self) -> bool:
        return self.steps == -(-self.size // self.stride) and self.before == _same_padding(self) // 2


def _same_padding(sweep: _Sweep) -> int:
    return max((-(-sweep.size // sweep.stride) - 1) * sweep.stride + sweep.extent - sweep.size, 0)


def _sweeps(call: Call, kernel: list[int], dilations: list[int]) -> list[_Sweep]:
    node = call.node
    mode, pads = node.attribute("auto_pad", "NOTSET"), node.attribute("pads", [0] * 4)
    if mode != "NOTSET" and (any(pads) or mode not in ("VALID", "SAME_UPPER", "SAME_LOWER")):
        raise node.refusal(f"auto_pad={mode} with pads={pads} has no defined meaning")
    rounded_up = node.operator != "Conv" and node.attribute("ceil_mode", 0) and mode == "NOTSET"
    sweeps = []
    for axis, stride in enumerate(node.attribute("strides", [1, 1])):
        size, steps = call.operands[0].shape[2 + axis], call.shape[2 + axis]
        sweep = _Sweep(size, (kernel[axis] - 1) * dilations[axis] + 1, stride, steps, pads[axis], pads[2 + axis])
        if mode.startswith("SAME"):
            total = _same_padding(sweep)
            before = total // 2 if mode == "SAME_UPPER" else total - total // 2
            sweep = replace(sweep, before=before, declared_after=total - before)
        room = size + sweep.before + sweep.declared_after - sweep.extent
        starts_outside = (steps - 1) * stride >= size + sweep.before
        if room < 0:
            raise node.refusal("its kernel_shape is larger than its padded input")
        if steps != room // stride + 1 and (not rounded_up or starts_outside):
            raise node.refusal("ceil_mode adds a window here on which ONNX's opsets disagree")
        sweeps.append(sweep)
    return sweeps


def _image(call: Call) -> Tensor:
    if len(call.shape) != 4:
        raise call.node.refusal(f"it has {len(call.shape) - 2} spatial axes, and the kernels have 2")
    return call.lowering.arranged(call.operands[0], NHWC)


def _framed(call: Call, image: Tensor, sweeps: list[_Sweep], fill: float, same: bool) -> tuple[Tensor, dict[str, Any]]:
    """The kernel's input and its window options. `same` says whether SAME padding acts as padding with `fill`."""
    options: dict[str, Any] = {"padding": "VALID", "stride_h": sweeps[0].stride, "stride_w": sweeps[1].stride}
    valid = all(sweep.is_valid for sweep in sweeps)
    # SAME is kept even where it adds nothing, since a runtime may get it wrong just there.
    says_same = call.node.attribute("auto_pad", "NOTSET").startswith("SAME")
    if (says_same if valid else same) and all(sweep.is_same for sweep in sweeps):
        return image, {**options, "padding": "SAME"}
    if valid:
        return image, options
    return padded(call, image, [(0, 0), *((sweep.before, sweep.after) for sweep in sweeps), (0, 0)], fill), options


def _conv(call: Call) -> Value:
    node, image = call.node, _image(call)
    channels, per_group, *kernel = call.operands[1].shape
    group, dilations = node.attribute("group", 1), node.attribute("dilations", [1, 1])
    if node.attribute("kernel_shape", kernel) != kernel or per_group * group != image.shape[3] or channels % group:
        raise node.refusal("its weights do not fit its kernel_shape, its group and its input")
    if group > 1 and per_group > 1:
        raise node.refusal(f"group={group} is neither 1 nor the number of input channels")
    image, options = _framed(call, image, _sweeps(call, kernel, dilations), 0.0, same=True)
    options |= {"activation": call.activation, "dilation_h": dilations[0], "dilation_w": dilations[1]}
    weights, bias = filter_and_bias(call, NHWC)
    name = "CONV_2D"
    if group > 1:
        name, options["multiplier"] = "DEPTHWISE_CONV_2D", channels // group
        weights = call.lowering.arranged(Value.plain(weights), (3, 1, 2, 0))
    return Value(call.lowering.emit(name, [image, weights, bias], call.result(NHWC), **options), NHWC)


def _pool(call: Call) -> Value:
    node, image = call.node, _image(call)
    kernel = node.attribute("kernel_shape")
    node.insist("dilations", [1, 1])
    sweeps = _sweeps(call, kernel, [1, 1])
    if any(max(sweep.before, sweep.after) >= sweep.extent for sweep in sweeps):
        raise node.refusal("its pads are as large as its kernel_shape, so a window holds no input")
    if node.operator == "MaxPool":
        node.attribute("storage_order")  # concerns the indices only, which are refused
        name, (image, options) = "MAX_POOL_2D", _framed(call, image, sweeps, -math.inf, same=True)
    else:
        name, (image, options) = "AVERAGE_POOL_2D", _framed(call, image, sweeps, 0.0, _skips_padding(call, sweeps))
    output = like(image, permuted(call.shape, NHWC))
    call.lowering.emit(name, [image], output, filter_h=kernel[0], filter_w=kernel[1], **options)
    return Value(call.lowering.quantised(output, call.grid), NHWC)


def _skips_padding(call: Call, sweeps: list[_Sweep]) -> bool:
    """Whether an average leaves out its padding, as SAME does. A Pad in front makes it count."""
    node = call.node
    if call.grid != call.operands[0].tensor.quantisation:  # rescaling afterwards would magnify its rounding
        raise node.refusal("the integer kernel needs one scale and zero point for its input and output")
    counted = node.attribute("count_include_pad", 0)
    if counted and all(sweep.after <= sweep.declared_after for sweep in sweeps):
        return False
    if counted and any(sweep.before or sweep.declared_after for sweep in sweeps):
        raise node.refusal("count_include_pad=1 with ceil_mode counts only part of the padding")
    if not (all(sweep.is_valid for sweep in sweeps) or all(sweep.is_same for sweep in sweeps)):
        raise node.refusal("with count_include_pad=0, its pads and ceil_mode must amount to SAME or VALID padding")
    return True


RULES = {
    "AveragePool": Rule(_pool),
    "Conv": Rule(_conv, operands=2, weighted=True, fuses=True),
    "MaxPool": Rule(_pool),
}
