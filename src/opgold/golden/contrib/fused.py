"""The Gelu family, and products that are fused with what comes before or after them."""

import math

from opgold.golden.contrib.body import Body

# The standard operators that may be fused in, and their parameters.
_ACTIVATIONS = {
    **dict.fromkeys(("Relu", "Sigmoid", "Tanh", "Softplus", "Softsign"), ()),
    **dict.fromkeys(("Elu", "LeakyRelu", "ThresholdedRelu"), ("alpha",)),
    "HardSigmoid": ("alpha", "beta"),
    "Selu": ("alpha", "gamma"),
}


def gelu(body: Body) -> list[str]:
    x = body.plus(*body.inputs(2))
    return [_gated(body, x, body.add("Erf", body.add("Div", x, math.sqrt(2))))]


def fast_gelu(body: Body) -> list[str]:
    x = body.plus(*body.inputs(2))
    factor = body.add("Add", body.add("Mul", body.add("Mul", x, x), 0.044715), 1.0)
    return [_gated(body, x, body.add("Tanh", body.add("Mul", body.add("Mul", x, math.sqrt(2 / math.pi)), factor)))]


def _gated(body: Body, x: str, gate: str) -> str:
    return body.add("Mul", body.add("Mul", x, 0.5), body.add("Add", gate, 1.0))


def quick_gelu(body: Body) -> list[str]:
    (x,) = body.inputs(1)
    return [body.add("Mul", x, body.add("Sigmoid", body.add("Mul", x, body.attribute("alpha", 1.702))))]


def conv(body: Body) -> list[str]:
    *operands, residual = body.inputs(4)
    window = body.attributes("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")
    y = body.plus(body.add("Conv", *filter(None, operands), **window), residual)
    activation, parameters = body.attribute("activation", ""), body.attribute("activation_params", [])
    if activation == "Clip" and len(parameters) == 2:
        return [body.add("Clip", y, *parameters)]
    return [_activated(body, y, activation, parameters)]


def gemm(body: Body) -> list[str]:
    y = body.add("Gemm", *filter(None, body.inputs(3)), **body.attributes("alpha", "beta", "transA", "transB"))
    activation = body.attribute("activation", "")
    parameters = body.attributes(*(f"activation_{name}" for name in _ACTIVATIONS.get(activation, ())))
    return [_activated(body, y, activation, [*parameters.values()])]


def _activated(body: Body, x: str, activation: str, parameters: list[float]) -> str:
    if not activation:
        return x
    if activation not in _ACTIVATIONS or len(parameters) != len(_ACTIVATIONS[activation]):
        body.lacks(f"the activation {activation} of {len(parameters)} parameters")
    return body.add(activation, x, **dict(zip(_ACTIVATIONS[activation], parameters, strict=True)))


def matmul(body: Body) -> list[str]:
    factors = []
    for side, x in zip("AB", body.inputs(2), strict=True):
        axes = list(range(body.value(x).ndim))
        if body.attribute(f"transBatch{side}", 0):
            axes = [*axes[1:-1], 0, axes[-1]]
        if body.attribute(f"trans{side}", 0):
            axes[-2:] = reversed(axes[-2:])
        factors.append(body.add("Transpose", x, perm=axes))
    return [body.add("Mul", body.add("MatMul", *factors), body.attribute("alpha", 1.0))]
