"""Matrix products and batch normalisation."""

import numpy as np

from opgold.formats.mil.from_onnx.node import Lowering, Node, Operand


def _gemm(node: Node) -> Operand:
    a, b, c = node.input(0), node.input(1), node.optional(2)
    alpha, beta = node.attribute("alpha"), node.attribute("beta")
    transpose_a, transpose_b = bool(node.attribute("transA")), bool(node.attribute("transB"))
    if b.constant is not None and not transpose_a and alpha == 1:
        weight = b.constant if transpose_b else b.constant.T
        if c and c.constant is not None and beta and c.shape[:-1] in ((), (1,)):  # the same for every row
            bias = np.broadcast_to(c.constant.ravel() * beta, len(weight))
            return node.call("linear", x=a, weight=weight, bias=bias)
        y = node.call("linear", x=a, weight=weight)
    else:
        y = node.call("matmul", x=a, y=b, transpose_x=transpose_a, transpose_y=transpose_b)
    if alpha != 1:
        y = node.call("mul", x=y, y=node.number(alpha))
    if c is None or beta == 0:
        return y
    return node.call("add", x=y, y=c if beta == 1 else node.call("mul", x=c, y=node.number(beta)))


def _matmul(node: Node) -> Operand:
    a, b = node.input(0), node.input(1)
    if min(len(a.shape), len(b.shape)) > 1:
        return node.call("matmul", x=a, y=b)
    # The Builder's shapes for a vector are not numpy's, so make it a matrix.
    x = a if len(a.shape) > 1 else node.reshaped(a, [1, *a.shape])
    y = b if len(b.shape) > 1 else node.reshaped(b, [*b.shape, 1])
    return node.reshaped(node.call("matmul", x=x, y=y), node.shape)


def _batch_normalization(node: Node) -> Operand:
    x = node.input()
    node.require("training_mode", 0)
    node.require("spatial", 1)
    node.attribute("momentum")  # it matters only in training
    statistics = {
        name: np.asarray(node.required_constant(index), x.dtype)
        for index, name in enumerate(("gamma", "beta", "mean", "variance"), start=1)
    }
    lacks_rank = len(x.shape) < 3  # batch_norm needs a spatial dimension
    spatial = node.reshaped(x, [*x.shape, 1, 1][:3]) if lacks_rank else x
    y = node.call("batch_norm", x=spatial, **statistics, epsilon=node.number(node.attribute("epsilon")))
    return node.reshaped(y, x.shape) if lacks_rank else y


LOWERINGS: dict[str, Lowering] = {"BatchNormalization": _batch_normalization, "Gemm": _gemm, "MatMul": _matmul}
