"""Convolutions, pools and Resize, alone and with the nodes that optimisers fold into them."""

from typing import Any

import numpy as np

from opgold.hunt.draft import FLOATS, Draft, Unfit, Value
from opgold.hunt.parts import FLAG, activation, broadcast, its_shape, operand, scalar
from opgold.hunt.terms import POSITIVE, SMALL, Const, Input, Op, between, maybe, one_of, usually


def image_shape(d: Draft, x: Value) -> list[int]:
    sizes = d.rng.choices(range(2, 9), k=d.rng.choice([1, 2, 2, 2, 2, 2, 3]))
    return [d.rng.choice([1, 1, 2]), d.rng.choice([1, 2, 3, 4, 8, 16][: 7 - len(sizes)]), *sizes]


def window(d: Draft, x: Value, *, dilated: bool = True) -> dict[str, Any]:
    """No window is wider than the image, or lies wholly in the padding."""
    sizes = x.shape[2:]
    if not sizes or min(sizes) < 1:
        raise Unfit
    kernel = [min(size, d.rng.choice([1, 2, 2, 3, 3, 3])) for size in sizes]
    spread = dilated and d.chance(0.3)
    dilations = [2 if spread and 2 * width - 1 <= size else 1 for width, size in zip(kernel, sizes, strict=True)]
    margins = d.rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID", None, "pads", "pads", "pads"])
    return {
        "kernel_shape": kernel,
        "dilations": dilations if spread else None,
        "strides": d.rng.choices([1, 2, 2, 3], k=len(sizes)) if d.chance(0.6) else None,
        **({"pads": [d.rng.randrange(width) for width in kernel * 2]} if margins == "pads" else {"auto_pad": margins}),
    }


def pool_window(d: Draft, x: Value, *, dilated: bool = True) -> dict[str, Any]:
    """Where the formula for SAME gives a padding below -1, some cut the image's start off and others do not."""
    sweep = window(d, x, dilated=dilated)
    sizes, strides = np.array(x.shape[2:]), sweep["strides"] or 1
    reach = (np.array(sweep["kernel_shape"]) - 1) * (sweep["dilations"] or 1)
    if str(sweep.get("auto_pad")).startswith("SAME") and (reach - (sizes - 1) % strides < -1).any():
        raise Unfit
    return sweep


def wide_pads(d: Draft, x: Value) -> list[int]:
    return d.rng.choices(range(4), k=2 * x.rank - 4)


def widely_padded(d: Draft, x: Value) -> dict[str, Any]:
    return {**window(d, x, dilated=False), "auto_pad": None, "pads": wide_pads}


def filters(d: Draft, x: Value) -> dict[str, Any]:
    sweep, channels = window(d, x), x.shape[1]
    group = d.rng.choice([1, 1, channels, 2 - channels % 2])
    made = group * d.rng.choice([1, 2, 3] if group > 1 else [1, 2, 3, 8, 16])
    weights = Const(between(-1, 1), [made, channels // group, *sweep["kernel_shape"]])
    return {**sweep, "group": group, "W": weights, "B": maybe(Const(shape=[made]))}


def transposed_filters(d: Draft, x: Value) -> dict[str, Any]:
    sweep, channels, each = window(d, x), x.shape[1], d.rng.randint(1, 3)
    group = d.rng.choice([1, 1, channels])
    strides = sweep["strides"] = sweep["strides"] and np.minimum(sweep["strides"], sweep["kernel_shape"]).tolist()
    return {
        **sweep,
        "group": group,
        "W": Const(between(-1, 1), [channels, each, *sweep["kernel_shape"]]),
        "B": maybe(Const(shape=[each * group])),
        "output_padding": strides and maybe([d.rng.randrange(stride) for stride in strides]),
    }


def resizing(d: Draft, x: Value) -> dict[str, Any]:
    mode = d.rng.choice(["nearest", "nearest", "linear", "linear", *["cubic"] * (x.rank == 4 and x.dtype in FLOATS)])
    mode = mode if x.dtype in FLOATS else "nearest"
    scales = np.array([1, 1, *d.rng.choices([0.5, 1, 1.5, 2, 3], k=x.rank - 2)], np.float32)
    sizes = [*x.shape[:2], *d.rng.choices(range(2, 10), k=x.rank - 2)]
    if d.opset < 13:  # which has no optional inputs
        raise Unfit
    whole = not (scales * x.shape % 1).any() and min((scales * x.shape)[2:]) > 1  # or the ratio is open to dispute
    return {
        "mode": mode,
        **({"scales": scales} if whole and d.chance(0.6) else {"sizes": sizes}),
        "coordinate_transformation_mode": maybe("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"),
        "nearest_mode": maybe("floor", "ceil", "round_prefer_ceil") if mode == "nearest" else None,
        "exclude_outside": FLAG if mode == "cubic" else None,
        "antialias": usually(None, 1) if mode != "nearest" else None,
    }


def cropping(d: Draft, x: Value) -> dict[str, Any]:
    """No place lies on the image's edge but by a whole number, where rounding would decide if it is outside."""
    if d.opset < 13:
        raise Unfit
    starts, ends = (d.rng.choices(places, k=x.rank - 2) for places in ([0, 0.25, -0.3183], [1, 0.75, 0.5]))
    return {
        "roi": np.array([0, 0, *starts, 1, 1, *ends], np.float32),
        "sizes": [*x.shape[:2], *d.rng.choices([2, 3, 5], k=x.rank - 2)],
        "extrapolation_value": maybe(2.0),
    }


def channels(d: Draft, x: Value) -> Any:
    if x.rank < 2:
        raise Unfit
    return x.shape[1:2]


def per_channel(d: Draft, x: Value) -> Any:
    return [*[1] * d.chance(0.5), x.shape[1], *[1] * (x.rank - 2)]


def margins(d: Draft, x: Value) -> list[int]:
    first = 2 if d.chance(0.9) else 0
    return [d.rng.choice([0, 0, 1, 1, 1, 1, 1, 2]) if at >= first else 0 for at in [*range(x.rank)] * 2]


def conv(x: Any) -> Op:
    return Op("Conv", x, more=filters)


def pool(x: Any) -> Any:
    average = Op(
        "AveragePool",
        x,
        more=lambda d, x: pool_window(d, x, dilated=d.opset >= 19),
        ceil_mode=maybe(0, 1),
        count_include_pad=FLAG,
    )
    return one_of(average, Op("MaxPool", x, more=pool_window, ceil_mode=maybe(0, 1)))


def batch_norm(x: Any) -> Op:
    each = Const(SMALL, channels)
    return Op("BatchNormalization", x, each, each, each, Const(POSITIVE, channels), epsilon=maybe(1e-3, 0.5))


image = Input(image_shape, dtypes=FLOATS)
pixels = Input(image_shape, dtypes=(*FLOATS, "uint8", "int8"))
padded = Op("Pad", image, margins, usually(None, 0, 1), mode=usually(None, "edge"))
weight = Const(SMALL, one_of(per_channel, per_channel, broadcast, ()))
convolved = conv(image)

TURNS = 3
PATTERNS = {
    "conv": convolved,
    "conv-transpose": Op("ConvTranspose", image, more=transposed_filters),
    "pool": pool(pixels),
    "pool-wide": one_of(
        pool(image),
        Op("AveragePool", image, more=widely_padded, count_include_pad=1),
        Op("Conv", image, more=lambda d, x: {**filters(d, x), "auto_pad": None, "pads": wide_pads}),
    ),
    "pool-indices": Op("MaxPool", image, more=pool_window, storage_order=usually(None, 1), outputs=2),
    "lp-pool": Op("LpPool", image, more=lambda d, x: pool_window(d, x, dilated=d.opset >= 18), p=maybe(1, 2, 3)),
    "global-pool": Op("GlobalAveragePool GlobalMaxPool", image),
    "resize": usually(
        Op("Resize", pixels, more=resizing),
        Op("Resize", image, more=cropping, mode="linear", coordinate_transformation_mode="tf_crop_and_resize"),
    ),
    "grid-sample": Op(
        "GridSample",
        Input([1, 2, 3, 4]),
        Const(between(-1.6, 1.6), [1, 2, 3, 2]),
        align_corners=FLAG,
        padding_mode=maybe("border", "reflection"),
    ),
    "pad-conv": conv(padded),
    "pad-pool": pool(usually(padded, Op("Cast", padded, to=1))),
    "conv-affine": one_of(Op("Add Mul Sub", convolved, weight), Op("Add", Op("Mul", convolved, weight), weight)),
    "affine-conv": conv(Op("Mul Add", image, one_of(weight, scalar(2)))),
    "conv-batch-norm": batch_norm(usually(convolved, Op("ConvTranspose", image, more=transposed_filters))),
    "conv-activation": activation(one_of(convolved, Op("Add", convolved, operand(usually(its_shape, broadcast))))),
    "conv-chain": one_of(
        pool(convolved),
        conv(activation(convolved)),
        Op("Resize", convolved, more=resizing),
        Op("Add Mul Sum", convolved, Op("GlobalAveragePool Relu", convolved)),
        Op("Concat", convolved, Op("Relu", convolved), axis=one_of(0, 1, 2, -1)),
    ),
}
