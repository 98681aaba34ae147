"""Single operators that work along axes."""

from typing import Any

from opgold.hunt.draft import DTYPES, FLOATS, NUMBERS, Draft, Value
from opgold.hunt.parts import FLAG, REAL, axes, axis
from opgold.hunt.terms import POSITIVE, Input, Op, between, extreme, maybe, one_of, shapes, whole_range

SHAPE, FULL = shapes(0, 4, empty=0.15), shapes(1, 4)
OVER: dict[str, Any] = {"axes": maybe(axes), "keepdims": FLAG, "noop_with_empty_axes": maybe(0, 1)}


def top(d: Draft, x: Value) -> dict[str, Any]:
    along = axis(d, x)
    return {"axis": along, "K": [d.rng.randint(1, x.shape[along])]}


TURNS = 2
PATTERNS = {
    "sums": Op("ReduceSum ReduceL1 ReduceSumSquare", Input(SHAPE, dtypes=NUMBERS), **OVER),
    "large-integers": Op("ReduceSum ReduceL1", Input(shapes(1, 2), between(-(2**54), 2**54), ("int64",)), **OVER),
    "means": Op("ReduceMean ReduceL2", Input(shapes(0, 4)), **OVER),
    "products": Op("ReduceProd", Input(SHAPE, between(-1.5, 1.5)), **OVER),
    "logarithms": one_of(
        Op("ReduceLogSum", Input(SHAPE, POSITIVE, FLOATS), **OVER),
        Op("ReduceLogSumExp", Input(SHAPE, between(-9, 9), FLOATS), **OVER),
    ),
    "extremes": Op("ReduceMax ReduceMin", Input(SHAPE, extreme, DTYPES), **OVER),
    "indices": Op(
        "ArgMax ArgMin", Input(FULL, whole_range, NUMBERS), axis=maybe(axis), keepdims=FLAG, select_last_index=FLAG
    ),
    "top": Op("TopK", Input(dtypes=NUMBERS), more=top, largest=FLAG, outputs=2),
    "running": Op("CumSum", Input(shapes(1, 4, empty=0.1)), axis, exclusive=FLAG, reverse=FLAG),
    "softmax": Op("Softmax LogSoftmax Hardmax", one_of(REAL, Input(FULL, between(-90, 90))), axis=axis),
}
