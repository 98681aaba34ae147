"""Neighbours that optimisers merge, swap or drop."""

from typing import Any

import numpy as np

from opgold.hunt.draft import FLOATS, SIGNED, Draft, Value
from opgold.hunt.families.windows import conv, image, pool, resizing
from opgold.hunt.parts import (
    FLAG,
    REAL,
    X,
    activation,
    axes,
    axis,
    broadcast,
    element_type,
    its_shape,
    moved,
    ones,
    operand,
    optional_axis,
    permutation,
    reshaping,
    scalar,
    slicing,
    transposed,
    within,
)
from opgold.hunt.terms import (
    POSITIVE,
    Const,
    Input,
    Op,
    between,
    given,
    maybe,
    nonzero,
    one_of,
    ranked,
    same,
    shapes,
    usually,
)

order = same(permutation)
turned = Op("Transpose", Input(shapes(2, 4)), perm=order)
sparse = Input(shapes(1, 4, empty=0.5))
divisor = Input(values=nonzero)
flag = Input(shapes(1, 3), dtypes=("bool",))
TYPES = element_type(*SIGNED, "uint8", "bool", "float32", "float16")
cast = Op("Cast", Input(values=between(0, 3), dtypes=(*SIGNED, "uint8", "bool")), to=TYPES)
narrowed = Op(
    "Cast", Input(values=between(-900, 900), dtypes=("int32", "int64")), to=element_type("int8", "uint8", "int16")
)


def back(d: Draft, x: Value) -> list[int]:
    """The permutation that undoes `order`, if the rank still allows."""
    first = d.draw(order, x)
    return np.argsort(first).tolist() if len(first) == x.rank else permutation(d, x)


def as_float(x: Any) -> Any:
    """Exporters cast an operand whether it needs it or not."""
    return usually(x, Op("Cast", x, to=1))


def through(x: Any) -> Any:
    return one_of(
        activation(x),
        Op("Add Mul Max Sub", x, operand()),
        Op("Softmax LogSoftmax Hardmax", x, axis=axis),
        Op("ReduceSum ReduceMax ReduceMean ReduceL1", x, axes=maybe(axes), keepdims=FLAG, noop_with_empty_axes=FLAG),
        Op("ArgMax ArgMin", x, axis=optional_axis, keepdims=FLAG),
        Op("Shape", x, start=maybe(1, -1, -9), end=maybe(1, -1, 9)),
        Op("Where", Const(shape=broadcast, dtype="bool"), x, operand(within)),
    )


def picks(d: Draft, _: Value) -> list[Op]:
    """Several Gathers or Slices that together might be one Split."""
    size, along = d.rng.randint(2, 4), d.rng.randint(0, 1)
    x = Input([size, size, 2])
    parts: list[Op] = []
    for at in range(size):
        index = d.draw(usually(at, at - size, 0), None)
        gathered = Op("Gather", x, np.array(index if d.chance(0.7) else [index]), axis=usually(along, along - 3))
        parts.append(d.rng.choice([gathered, gathered, Op("Slice", x, [at], [at + 1], [along], usually(None, [2]))]))
    return parts


def size_of(x: Any, at: Any) -> Op:
    return Op("Unsqueeze", Op("Gather", Op("Shape", x), at), axes=[0])


batch = Input(shapes(3, 3))
sizes = Op("Concat", size_of(batch, usually(np.array(0), np.array(1), np.array(-1))), np.array([-1]), axis=0)

TURNS = 4
PATTERNS = {
    "transpose-moved": transposed(moved(turned), back),
    "transpose-through": transposed(through(turned), back),
    "transpose-once": one_of(moved(turned), through(turned)),
    "transpose-pair": transposed(
        Op("Add Mul Min", turned, transposed(Input(given([turned], lambda x: x.shape[-1:] * 2)))), back
    ),
    "transpose-image": transposed(
        one_of(*(make(transposed(Input(shapes(4, 4), dtypes=FLOATS), [0, 3, 1, 2])) for make in (conv, pool))),
        permutation,
    ),
    "transpose-resize": transposed(Op("Resize", transposed(image), more=resizing), permutation),
    "moved-twice": moved(moved(X)),
    "reshapes": Op("Reshape", Op("Reshape", sparse, more=reshaping), more=reshaping),
    "repeated": one_of(
        Op("Slice", Op("Slice", X, more=slicing), more=slicing),
        Op("Concat", Op("Concat", X, X, axis=axis), operand(its_shape), axis=axis),
    ),
    "cast-chain": Op("Cast", usually(cast, Op("Cast", cast, to=TYPES), moved(cast)), to=TYPES),
    "cast-signed": Op(
        "Cast", one_of(narrowed, Op("Cast", X, to=element_type(*SIGNED, "bool"))), to=element_type(*SIGNED, "bool")
    ),
    "cast-around": Op("Cast", through(Op("Cast", REAL, to=element_type(*FLOATS))), to=element_type(*FLOATS)),
    "neutral": one_of(
        Op("Add Sub", activation(X), Const((0, 1), one_of((), ones, broadcast))),
        Op("Mul Div", activation(X), Const((1, -1, 2), one_of((), ones, broadcast))),
        Op("Div", scalar(1, 2), Op("Abs", divisor)),
        Op("Pow", Input(values=POSITIVE, dtypes=FLOATS), scalar(1, 2, 0.5, -1, 0)),
    ),
    "no-op": one_of(
        Op("Identity Dropout", usually(Op("Abs", X), X, Op("Identity", X))),
        Op("Expand", Op("Abs", sparse), one_of(its_shape, ones, broadcast)),
        Op("Slice", Op("Abs", X), [0], one_of([2**63 - 1], [2**31 - 1], [-1]), [0], maybe([1], [2])),
    ),
    "scalars": Op(
        "Add Sub Mul Div", Op("Add Sub Mul Div", X, Const(nonzero, one_of((), ones))), Const(nonzero, within)
    ),
    "reciprocal": Op("Mul", Op("Div", scalar(1, 2), as_float(divisor)), as_float(operand())),
    "constant-casts": Op(
        "Add Sub Mul Div", Op("Div Mul", Op("Cast", Const((1, 2), dtype="int64", fed=0), to=1), divisor), operand()
    ),
    "activations": activation(activation(Input(dtypes=SIGNED))),
    "clips": Op(
        "Clip", one_of(Op("Relu", X), Op("Clip", X, maybe(Const()), maybe(Const()))), maybe(Const()), maybe(Const())
    ),
    "bounds": Op("Max Min", Op("Max Min", X, Const(shape=within)), Const(shape=broadcast)),
    "not-where": Op(
        "Where", Op("Not", usually(flag, Op("Not", flag), Op("Less", X, Const()))), Input(broadcast), operand(())
    ),
    "twins": [through(X), through(X), activation(X), activation(X)],
    "picks": picks,
    "folded": Op("Add Mul", through(moved(same(Const(shape=shapes(1, 3), fed=0)))), Input(within)),
    "shape-arithmetic": one_of(
        ranked(Op("Reshape", batch, sizes), 2),
        ranked(Op("Expand", Input([1]), Op("Shape", moved(batch), end=2)), lambda d, x: d.results[-2].shape[0]),
        Op("Shape Size", Op("Cast", moved(X), to=TYPES)),
    ),
}
