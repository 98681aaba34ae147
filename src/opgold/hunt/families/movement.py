"""Single operators that move, select or make data."""

from typing import Any

import numpy as np

from opgold.hunt.draft import DTYPES, NUMBERS, Draft, Value
from opgold.hunt.parts import (
    ANY,
    DATA,
    FLAG,
    axis,
    gathering,
    indices,
    its_shape,
    moved,
    operand,
    padding,
    reshaping,
    slicing,
    splitting,
)
from opgold.hunt.terms import Const, Input, Op, between, given, maybe, one_of, ranked, same, shapes

full = Input(dtypes=DTYPES)
REDUCTIONS = ("add", "mul", "max", "min")


def joining(d: Draft, x: Value) -> Op:
    along, sizes = axis(d, x), list(x.shape)
    sizes[along] = d.rng.randint(0, 3)
    return Op("Concat", x, operand(sizes), maybe(x), axis=along)


def elements(d: Draft, x: Value) -> dict[str, Any]:
    along = axis(d, x)
    return {"axis": along, "indices": indices(d, x.shape[along], [d.rng.randint(1, size) for size in x.shape])}


def _reduction(d: Draft, x: Value) -> str | None:
    numeric = x.dtype in NUMBERS and d.opset >= 16 and d.chance(0.7)
    return d.rng.choice(REDUCTIONS[: 4 if d.opset >= 18 else 2]) if numeric else None


def scattering(d: Draft, x: Value) -> dict[str, Any]:
    """Only a reduction may meet an element twice."""
    along, reduction = axis(d, x), _reduction(d, x)
    shape = [d.rng.randint(1, min(size, 3)) for size in x.shape]
    at = d.numpy.integers(0, x.shape[along], shape) if reduction else d.numpy.random(shape).argsort(along)
    return {
        "axis": along,
        "indices": at - x.shape[along] * d.chance(0.3),
        "updates": operand(shape),
        "reduction": reduction,
    }


def gathering_slices(d: Draft, x: Value) -> dict[str, Any]:
    batch = d.rng.randrange(x.rank) if d.opset >= 12 else 0
    sizes = x.shape[batch : d.rng.randint(batch + 1, x.rank)]
    shape = [*x.shape[:batch], *d.draw(shapes(0, 2), x)]
    return {"batch_dims": batch, "indices": np.stack([d.numpy.integers(-size, size, shape) for size in sizes], -1)}


def scattering_slices(d: Draft, x: Value) -> dict[str, Any]:
    depth, reduction = d.rng.randint(1, x.rank), _reduction(d, x)
    total = int(np.prod(x.shape[:depth]))
    flat = d.numpy.choice(total, d.rng.randint(1, min(total, 3)), replace=bool(reduction))
    at = np.stack(np.unravel_index(flat, x.shape[:depth]), -1) - np.array(x.shape[:depth]) * d.chance(0.3)
    return {"indices": at, "updates": operand([len(flat), *x.shape[depth:]]), "reduction": reduction}


def pieces(d: Draft, x: Value) -> dict[str, Any]:
    along = axis(d, x)
    return {"axis": along, "split": maybe(np.array(1), np.array(2), np.array([1, x.shape[along] - 1]))}


sequence = Op("SplitToSequence", full, more=pieces, keepdims=FLAG)
block = same(one_of(1, 2, 2, 3))

TURNS = 2
PATTERNS = {
    "any": moved(ANY),
    "reshape": Op("Reshape", ANY, more=reshaping),
    "slice": Op("Slice", DATA, more=slicing),
    "pad": Op("Pad", Input(shapes(1, 4, empty=0.05), dtypes=NUMBERS), more=padding),
    "split": Op("Split", DATA, more=splitting),
    "concat": given([DATA], lambda x: lambda d, _: joining(d, x)),
    "gather": one_of(Op("Gather", DATA, more=gathering), Op("GatherElements", full, more=elements)),
    "gather-nd": Op("GatherND", full, more=gathering_slices),
    "scatter": one_of(Op("ScatterElements", full, more=scattering), Op("ScatterND", full, more=scattering_slices)),
    "sequence": one_of(
        sequence,
        Op("SequenceLength", sequence),
        Op("SequenceErase", Op("SequenceConstruct", full, operand(its_shape)), maybe(0, -1)),
        Op("SequenceInsert", Op("SequenceConstruct", full), operand(its_shape), maybe(0, -1)),
        Op("ConcatFromSequence", Op("SequenceConstruct", full, operand(its_shape)), axis=axis, new_axis=FLAG),
    ),
    "blocks": one_of(
        Op("DepthToSpace", Input(given([block], lambda n: [2, 2 * n * n, 2, 3])), blocksize=block, mode=maybe("CRD")),
        Op("SpaceToDepth", Input(given([block], lambda n: [2, 3, n, 2 * n])), blocksize=block),
    ),
    "triangle": one_of(
        Op("Trilu", Input(shapes(2, 4, empty=0.1), dtypes=(*NUMBERS, "bool")), maybe(0, 1, -1, 7, -7), upper=FLAG),
        Op("EyeLike", Input(shapes(2, 2)), k=maybe(1, -1, 6, -6)),
    ),
    "selection": one_of(
        Op("NonZero", Input(shapes(1, 3, empty=0.1), dtypes=(*NUMBERS, "bool"))),
        Op("Compress", full, Const(shape=lambda d, x: x.shape[:1], dtype="bool"), axis=0),
        ranked(Op("Unique", Input(dtypes=NUMBERS), sorted=FLAG), 1),
    ),
    "rearranged": one_of(
        Op("ReverseSequence", Input([3, 3, 2], dtypes=DTYPES), Const(between(1, 3), [3], "int64")),
        Op("CenterCropPad", Input(shapes(2, 2), dtypes=NUMBERS), Const(between(1, 6), [2], "int64", fed=0)),
        Op("Col2Im", Input([1, 8, 6]), [3, 4], [2, 2]),
    ),
    "shape": Op("Shape Size", ANY, start=maybe(0, 1, -1, 9, -9), end=maybe(0, 1, -1, 9)),
    "range": Op("Range", Input(()), one_of(7, -7, 0), one_of(1, 2, -1, -3)),
    "one-hot": Op(
        "OneHot", Input(shapes(1, 2), dtypes=("int64", "int32")), one_of(3, 4, 5), [0.0, 2.0], axis=maybe(axis)
    ),
}
