"""The fusions of dynamic quantisation."""

import numpy as np
from onnx import TensorProto

from opgold.golden.contrib.body import Body


def integer_product(body: Body, a: str, b: str, a_scale: str, b_scale: str, a_zero: str, b_zero: str) -> str:
    whole = body.add("Cast", body.add("MatMulInteger", a, b, a_zero, b_zero), to=TensorProto.FLOAT)
    return body.add("Mul", whole, body.add("Mul", a_scale, b_scale))


def matmul_to_float(body: Body) -> list[str]:
    *operands, bias = body.inputs(7)
    if any(name and body.value(name).size > 1 for name in operands[2::2]):
        body.lacks("several scales for its first factor")
    return [body.plus(integer_product(body, *operands), bias)]


def dynamic_matmul(body: Body) -> list[str]:
    a, b, b_scale, b_zero, bias = body.inputs(5)
    a, a_scale, a_zero = body.add_several(3, "DynamicQuantizeLinear", a)
    return [body.plus(integer_product(body, a, b, a_scale, b_scale, a_zero, b_zero), bias)]


def lstm(body: Body) -> list[str]:
    """The documentation leaves open how the input and the state are quantised, so they only may be."""
    x, w, r, bias, lengths, first_h, first_c, peepholes, w_scale, w_zero, r_scale, r_zero = body.inputs(12)
    (steps, batch, _), size = body.value(x).shape, body.attribute("hidden_size")
    backwards = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[
        body.attribute("direction", "forward")
    ]
    body.only(input_forget=0, activations=[b"Sigmoid", b"Tanh", b"Tanh"] * len(backwards))
    if peepholes or (lengths and (body.value(lengths) != steps).any()):
        body.lacks("peepholes, or sequences of several lengths")
    x = body.add("MayNarrow", x, to="int8", one_scale=1)

    def one_direction(side: int) -> list[str]:
        def part(name: str) -> str:
            return body.add("Gather", name, side)

        w_real, r_real = (
            body.add("DequantizeLinear", *map(part, each)) for each in ((w, w_scale, w_zero), (r, r_scale, r_zero))
        )
        fed = body.plus(body.add("MatMul", x, w_real), *(body.split(part(bias), [4 * size] * 2) if bias else ()))
        zeros = np.zeros((batch, size), np.float32)
        h, c = (part(each) if each else body.add("Identity", zeros) for each in (first_h, first_c))
        states = [""] * steps
        for step in reversed(range(steps)) if backwards[side] else range(steps):
            recurrent = body.add("MatMul", body.add("MayNarrow", h, to="int8", one_scale=1), r_real)
            gates, news = body.split(body.plus(body.add("Gather", fed, step), recurrent), [3 * size, size])
            take, show, keep = body.split(body.add("Sigmoid", gates), [size] * 3)
            c = body.plus(body.add("Mul", keep, c), body.add("Mul", take, body.add("Tanh", news)))
            states[step] = h = body.add("Mul", show, body.add("Tanh", c))
        return [_stacked(body, states, 0), h, c]

    results = zip(*map(one_direction, range(len(backwards))), strict=True)
    return [_stacked(body, list(each), axis) for each, axis in zip(results, (1, 0, 0), strict=True)]


def _stacked(body: Body, values: list[str], axis: int) -> str:
    return body.add("Concat", *(body.add("Unsqueeze", each, [axis]) for each in values), axis=axis)
