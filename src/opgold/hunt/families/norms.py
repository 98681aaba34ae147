"""Normalisations and smooth activations: as operators, and spelt out as exporters write them."""

from typing import Any

from opgold.hunt.draft import FLOATS, Draft, Value
from opgold.hunt.families.windows import batch_norm, channels, image
from opgold.hunt.parts import REAL, axes, axis, broadcast, element_type, its_shape, last_size, operand, scalar, within
from opgold.hunt.terms import SMALL, Const, Input, Op, maybe, one_of, same, shapes, usually

over = same(usually([-1], axes, lambda d, x: [x.rank - 1], lambda d, x: [*range(-min(x.rank, 2), 0)]))
weight = Const(SMALL, one_of(last_size, last_size, usually(last_size, within, broadcast), broadcast))
epsilon = Const((1e-5, 0.1, 1.0), usually((), (1,), last_size))


def mean(x: Any) -> Op:
    return Op("ReduceMean", x, axes=usually(over, over, over, axes), keepdims=usually(1, 0, None))


def normalised(x: Any) -> Op:
    squared = usually(Op("Pow", x, scalar(2, 4, 0)), Op("Mul", x, x))
    return Op(usually("Div", "Mul"), x, Op("Sqrt", Op("Add", mean(squared), epsilon)))


def layer_norm(x: Any) -> Op:
    return Op("Add", Op("Mul", normalised(Op("Sub", x, mean(x))), weight), weight)


def trailing(d: Draft, x: Value) -> dict[str, Any]:
    along = d.draw(usually(-1, axis), x)
    each = Const(SMALL, usually(x.shape[along:], x.shape[-1:], x.shape))
    return {"axis": along, "Scale": each, "scale": each, "B": maybe(each), "epsilon": maybe(1e-3, 0.5)}


def gelu(x: Any) -> Any:
    erf = Op("Erf", usually(Op("Div", x, scalar(2**0.5, 1.5)), Op("Mul", x, scalar(0.5**0.5))))
    cubic = Op("Add", x, Op("Mul", Op("Pow", x, scalar(3, 2)), scalar(0.044715, 0.05)))
    gate = Op("Add", one_of(erf, Op("Tanh", Op("Mul", cubic, scalar(0.7978845608, 0.7)))), scalar(1, 2))
    half = scalar(0.5, 0.4)
    return one_of(Op("Mul", Op("Mul", x, half), gate), Op("Mul", Op("Mul", x, gate), half))


# Square, so that a mean over the wrong axis, or without its dimension, still broadcasts.
square = Input(one_of([4], [3, 3], [4, 4, 4], [2, 2, 2, 2]), dtypes=FLOATS)
x, tokens = same(one_of(REAL, square)), Input(shapes(2, 3), dtypes=FLOATS)
cast = same(usually(x, Op("Cast", x, to=element_type(*FLOATS))))
skip = Op("Add", usually(tokens, Op("Add", tokens, weight)), operand(usually(its_shape, broadcast)))
biased = Op("Add", REAL, weight)

TURNS = 3
PATTERNS = {
    "operators": one_of(
        batch_norm(image),
        Op("InstanceNormalization", image, Const(SMALL, channels), Const(SMALL, channels), epsilon=maybe(0.1)),
        Op("LRN", Input([2, 4, 3, 2]), size=one_of(1, 3, 5), alpha=maybe(0.5), beta=maybe(0.5), bias=maybe(2.0)),
        Op("MeanVarianceNormalization", Input([2, 3, 4, 5]), axes=maybe([1, 2], [3])),
        Op("LpNormalization", REAL, axis=axis, p=maybe(1, 2)),
    ),
    "layer": Op("LayerNormalization RMSNormalization", REAL, more=trailing),
    "layer-spelt": layer_norm(cast),
    "layer-spelt-float": layer_norm(x),
    "rms-spelt": Op("Mul", normalised(cast), weight),
    "skip-layer": one_of(Op("LayerNormalization", skip, more=trailing), layer_norm(skip)),
    "gelu": gelu(REAL),
    "bias-gelu": one_of(gelu(biased), Op("Gelu", biased, approximate=maybe("tanh"))),
    "gated": one_of(
        Op("Mul", REAL, Op("Sigmoid", one_of(REAL, Op("Mul", REAL, scalar(1.702, 1, -2))))),
        Op("Mul", REAL, Op("HardSigmoid", REAL, alpha=usually(1 / 6, None), beta=usually(0.5, 0.2))),
        Op("Div", Op("Mul", REAL, Op("Clip", Op("Add", REAL, scalar(3, 2)), 0, usually(6, 5))), scalar(6, 3)),
    ),
    "bias-softmax": Op("Softmax", Op("Add", REAL, operand()), axis=axis),
}
