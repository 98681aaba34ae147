"""Quantised operators, and the Q/DQ pairs around a float one that optimisers turn into those."""

from typing import Any

import numpy as np

from opgold.hunt.draft import Draft, Value
from opgold.hunt.families.products import right_side
from opgold.hunt.families.windows import image_shape, pool, resizing, window
from opgold.hunt.parts import activation, axis, broadcast, its_shape, last_size, moved, transposed
from opgold.hunt.terms import Const, Input, Op, between, given, maybe, one_of, same, shapes, usually, whole_range

BYTES = ("uint8", "int8")
kind = same(one_of(*BYTES, *BYTES, usually("uint8", "int16", "uint16")))


def grid(d: Draft, x: Value) -> list[Any]:
    """A scale and a zero point."""
    dtype = d.draw(usually(kind, *BYTES), x)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    zero = d.rng.choice([low, (low + high + 1) // 2, (low + high + 1) // 2, low + 100, high - 20])
    return [np.array(d.rng.choice([0.011, 0.023, 0.047, 0.13]), np.float32), np.array(zero, dtype)]


shared = same(grid)


def pair(x: Any, on: Any = grid) -> Any:
    """QuantizeLinear, then DequantizeLinear."""
    return same(given([on], lambda on: Op("DequantizeLinear", Op("QuantizeLinear", x, *on), *on)))


def weights(shape: Any, along: int, scale: float = 0.013) -> Any:
    """Stored as integers, with one scale or one for each channel. Small, as x86 saturates pairs of products."""

    def stored(d: Draft, x: Value) -> Op:
        sizes, dtype = d.draw(shape, x), d.rng.choice(BYTES)
        each = [sizes[along]] if d.opset >= 13 and d.chance(0.4) else []
        scales = (scale * d.numpy.integers(1, 4, each)).astype(np.float32)
        zeros = usually(np.zeros(each, dtype), np.full(each, 3, dtype), None)
        values = Const(between(-60, 60), sizes, dtype, fed=0.05)
        return Op("DequantizeLinear", values, np.asarray(scales), zeros, axis=along if each else None)

    return stored


def bias(size: int) -> Any:
    """Usually on the grid of the products, as quantisers write it."""
    scale = given([shared, usually(0.013, 0.05)], lambda on, factor: np.array(on[0] * factor, np.float32))
    return maybe(Op("DequantizeLinear", Const(between(-900, 900), [size], "int32", fed=0), scale), Const(shape=[size]))


def filters(d: Draft, x: Value) -> dict[str, Any]:
    sweep, made = window(d, x), d.rng.randint(1, 4)
    return {**sweep, "W": weights([made, x.shape[1], *sweep["kernel_shape"]], 0), "B": bias(made)}


def integer_filters(d: Draft, x: Value) -> dict[str, Any]:
    sweep, made = window(d, x), d.rng.randint(1, 4)
    return {
        **sweep,
        "w": Const(between(-60, 60), [made, x.shape[1], *sweep["kernel_shape"]]),
        **dict.fromkeys(("x_zero_point", "w_zero_point", "y_zero_point"), zero),
        **dict.fromkeys(("x_scale", "w_scale"), step),
        "y_scale": np.array(2.3, np.float32),
        "B": maybe(Const(between(-900, 900), [made], "int32")),
    }


def along_axis(d: Draft, x: Value) -> dict[str, Any]:
    along = axis(d, x)
    each = [x.shape[along]] if d.opset >= 13 and d.chance(0.6) else []
    scale, dtype = Const(between(0.01, 0.1), each, "float32"), x.dtype if "int" in x.dtype else kind
    offset = maybe(Const(0 if x.dtype == "int32" else between(0, 9), each, dtype))
    return {
        "axis": along if each else None,
        "x_scale": scale,
        "y_scale": scale,
        "x_zero_point": offset,
        "y_zero_point": offset,
    }


step, zero = Const(between(0.05, 0.1), dtype="float32"), Const(between(0, 9))
pixels = Input(image_shape, whole_range, BYTES)
real = Input(dtypes=("float32",))
x, image = pair(real, shared), pair(Input(image_shape, dtypes=("float32",)), shared)
matrix = pair(Input(shapes(2, 2), dtypes=("float32",)), shared)
stored = Op("DequantizeLinear", Input(values=whole_range, dtypes=(*BYTES, "int16", "int32")), more=along_axis)
alike = usually(shared, grid)
integers = Input(shapes(1, 3), whole_range, BYTES)
product = Op(
    "MatMulInteger", integers, Const(between(-60, 60), right_side, one_of(*BYTES)), maybe(Const(between(0, 9)))
)
other = pair(Input(one_of(its_shape, broadcast), dtypes=("float32",)))

TURNS = 3
PATTERNS = {
    "quantise": one_of(Op("QuantizeLinear", real, more=along_axis), Op("DynamicQuantizeLinear", real, outputs=3)),
    "dequantise": one_of(stored, moved(stored), transposed(stored)),
    "integer-product": one_of(
        product, Op("Mul", Op("Cast", product, to=1), Const(shape=usually((), last_size, broadcast)))
    ),
    "integer-conv": one_of(
        Op("ConvInteger", pixels, more=integer_filters), Op("QLinearConv", pixels, more=integer_filters)
    ),
    "linear-product": Op(
        "QLinearMatMul",
        integers,
        step,
        zero,
        Const(between(-60, 60), right_side),
        step,
        zero,
        np.array(2.3, np.float32),
        zero,
    ),
    "moved": one_of(pair(moved(x), alike), pair(moved(real)), moved(x)),
    "moved-quantise": Op("QuantizeLinear", one_of(transposed(real), moved(real)), more=along_axis),
    "activation": pair(activation(one_of(x, real))),
    "twice": pair(usually(x, pair(x))),
    "softmax": pair(Op("Softmax", x, axis=axis)),
    "binary": pair(
        one_of(
            Op("Add Mul Sub Max", x, other),
            Op("Concat", x, pair(real), axis=axis),
            Op("Where", Const(shape=its_shape, dtype="bool", fed=0.8), x, other),
        )
    ),
    "window": pair(one_of(pool(image), Op("GlobalAveragePool", image), Op("Resize", image, more=resizing)), alike),
    "conv": one_of(pair(Op("Conv", image, more=filters)), Op("Conv", image, more=filters)),
    "matmul": one_of(
        pair(Op("MatMul", x, weights(right_side, -1))), Op("MatMul", one_of(x, real), weights(right_side, -1))
    ),
    "gemm": pair(
        Op(
            "Gemm",
            matrix,
            weights(lambda d, x: [x.shape[1], 3], 1),
            bias(3),
            alpha=usually(None, 2.0),
            beta=usually(None, 0.5),
        )
    ),
}
