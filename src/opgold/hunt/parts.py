"""Terms that several families use."""

from typing import Any

import numpy as np
from onnx import helper

from opgold.hunt.draft import DTYPES, FLOATS, Draft, Unfit, Value
from opgold.hunt.terms import SMALL, Const, Input, Op, Term, maybe, one_of, shapes, usually

FLAG = maybe(0, 1, 1)
ANY = Input(shapes(0, 4, empty=0.1), dtypes=DTYPES)
DATA = Input(shapes(1, 4, empty=0.08), dtypes=DTYPES)
X = Input()
REAL = Input(dtypes=FLOATS)


def axis(d: Draft, x: Value) -> int:
    if not x.rank:
        raise Unfit
    return d.rng.randrange(-x.rank, x.rank)


def optional_axis(d: Draft, x: Value) -> int | None:
    """A scalar has none, not even the default one."""
    return d.rng.choice([axis(d, x), axis(d, x), None])


def axes_of(d: Draft, rank: int, count: int) -> list[int]:
    """In any order, and counted from either end."""
    if count > rank:
        raise Unfit
    return [each - rank * d.chance(0.3) for each in d.rng.sample(range(rank), count)]


def axes(d: Draft, x: Value) -> list[int]:
    return axes_of(d, x.rank, d.rng.randint(1, max(x.rank, 1)))


def new_axes(d: Draft, x: Value) -> list[int]:
    count = d.rng.randint(1, 2)
    return axes_of(d, x.rank + count, count)


def permutation(d: Draft, x: Value) -> list[int]:
    return d.rng.sample(range(x.rank), x.rank)


def last_two_swapped(d: Draft, x: Value) -> list[int]:
    return [*range(x.rank - 2), *range(x.rank)[:-3:-1]]


def its_shape(d: Draft, x: Value) -> Any:
    return list(x.shape)


def last_size(d: Draft, x: Value) -> Any:
    return x.shape[-1:]


def broadcast(d: Draft, x: Value) -> list[int]:
    """A shape that broadcasts with that of `x`, and may make it larger."""
    kept = x.shape[d.rng.randint(0, x.rank) :]
    sizes = [1 if d.chance(0.3) else 3 if size == 1 and d.chance(0.3) else size for size in kept]
    return [d.rng.randint(1, 2), *sizes] if len(kept) == x.rank and d.chance(0.3) else sizes


def within(d: Draft, x: Value) -> list[int]:
    """A shape that broadcasts to that of `x`."""
    return [1 if d.chance(0.3) else size for size in x.shape[d.rng.randint(0, x.rank) :]]


def ones(d: Draft, x: Value) -> list[int]:
    return [1] * d.rng.randint(1, x.rank + 1)


def refactored(d: Draft, x: Value) -> list[int]:
    """Another shape of as many elements."""
    sizes = [1] * d.rng.randint(1, 4)
    for size in x.shape:
        sizes[d.rng.randrange(len(sizes))] *= size
    return sizes


def scalar(*values: float) -> Const:
    """Usually the first of these, and usually of rank 0."""
    return Const(values if len(values) > 1 else values[0], one_of((), (), usually((), (1,)), usually((), ones), ones))


def operand(shape: Any = broadcast, values: Any = SMALL) -> Const:
    """A second operand: as often an input as a constant."""
    return Const(values, shape, fed=0.5)


def element_type(*dtypes: str) -> Term:
    return one_of(*(helper.np_dtype_to_tensor_dtype(np.dtype(each)) for each in dtypes))


def transposed(x: Any, perm: Any = permutation) -> Op:
    return Op("Transpose", x, perm=usually(perm, None, permutation))


def reshaping(d: Draft, x: Value) -> dict[str, Any]:
    sizes = refactored(d, x)
    if 0 in sizes and (d.opset < 14 or d.chance(0.5)):
        return {"shape": [size or -1 for size in sizes]}
    if 0 in sizes:  # any shape with a zero will do
        return {"shape": [size * d.chance(0.4) for size in sizes], "allowzero": 1}
    at = d.rng.randrange(len(sizes))
    if d.chance(0.4):
        sizes[at] = -1
    if d.chance(0.3):
        return {"shape": [0 if x.shape[at : at + 1] == (size,) else size for at, size in enumerate(sizes)]}
    return {"shape": sizes, "allowzero": FLAG}


def slicing(d: Draft, x: Value) -> dict[str, Any]:
    chosen, far = axes(d, x), 2**63 - 1
    steps = [d.rng.choice([1, 1, 1, 2, 3, -1, -2]) for _ in chosen]
    firsts, lasts = [0, 0, 0, 1, -2, -x.shape[0] - 3], [far, far, 2**31 - 1, 100, -1, 2]
    starts = [d.rng.choice(firsts if step > 0 else [-1, far, 1, 100]) for step in steps]
    ends = [d.rng.choice(lasts if step > 0 else [-far - 1, -100, 0, -2]) for step in steps]
    return {"starts": starts, "ends": ends, "axes": chosen, "steps": None if set(steps) == {1} else steps}


def padding(d: Draft, x: Value) -> dict[str, Any]:
    mode = d.rng.choice(["constant", "constant", "edge", "reflect", *["wrap"] * (d.opset >= 19)])
    chosen = axes(d, x) if d.opset >= 18 and d.chance(0.3) else None
    sizes = [x.shape[each] for each in chosen or range(x.rank)]
    if not x.rank or (mode != "constant" and 0 in x.shape):
        raise Unfit
    pads = [min(d.rng.choice([0, 0, 1, 2, 3]), size - 1 if mode == "reflect" else 3) for size in sizes * 2]
    if mode == "constant" and sizes[0] > 1 and d.chance(0.2):
        pads[0] = -1
    return {
        "pads": pads,
        "mode": mode,
        "axes": chosen,
        "constant_value": maybe(Const()) if mode == "constant" else None,
    }


def splitting(d: Draft, x: Value) -> dict[str, Any]:
    along, count = axis(d, x), d.rng.randint(1, 3)
    size = x.shape[along]
    if d.chance(0.6) or size < count * (count - 1) + 1:
        cuts = sorted(d.rng.randint(0, max(size, 0)) for _ in range(count - 1))
        return {"axis": along, "outputs": count, "split": np.diff([0, *cuts, size]).tolist()}
    if d.opset < 18 and size % count:
        raise Unfit
    return {"axis": along, "outputs": count, "num_outputs": count}


def indices(d: Draft, size: int, shape: Any) -> Const:
    if size < 1:
        raise Unfit
    return Const(lambda d, shape, dtype: d.numpy.integers(-size, size, shape), shape, usually("int64", "int32"), 0.3)


def gathering(d: Draft, x: Value) -> dict[str, Any]:
    along = axis(d, x)
    return {"axis": along, "indices": indices(d, x.shape[along], shapes(0, 2, empty=0.05))}


def moved(x: Any) -> Term:
    """Any node that only moves or selects data, which optimisers push other nodes through."""
    return one_of(
        transposed(x),
        Op("Reshape", x, more=reshaping),
        Op("Unsqueeze", x, axes=new_axes),
        Op("Squeeze", x, axes=lambda d, x: [at for at, size in enumerate(x.shape) if size == 1][:1] or None),
        Op("Slice", x, more=slicing),
        Op("Gather", x, more=gathering),
        Op("Pad", x, more=padding),
        Op("Split", x, more=splitting),
        Op("Concat", x, x, axis=axis),
        Op("Flatten", x, axis=axis),
        Op("Expand", x, broadcast),
        Op("Tile", x, lambda d, x: d.rng.choices([1, 1, 2], k=x.rank)),
    )


def activation(x: Any) -> Term:
    return one_of(
        Op("Relu", x),
        Op("Sigmoid Tanh HardSwish Softplus Softsign Abs Neg Erf", x),
        Op("LeakyRelu Elu Selu ThresholdedRelu", x, alpha=maybe(0.1, 1.0, 2.0)),
        Op("HardSigmoid", x, alpha=maybe(1 / 6, 0.5), beta=maybe(0.5, 0.1)),
        Op("Clip", x, maybe(0, 0, -1, 1), maybe(6, 6, 1, 2)),
    )
