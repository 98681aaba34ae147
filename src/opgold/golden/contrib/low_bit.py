"""Weights of a few bits, which are quantised in blocks."""

from typing import Any

import numpy as np

from opgold.golden.contrib.body import Body

# The least that MatMulNBits may keep of its first factor. Levels 0 and 1 keep all of it.
_ACCURACY_LEVELS = {0: None, 1: None, 2: "float16", 3: "bfloat16", 4: "int8"}
# What the codes of MatMulBnb4 stand for: FP4, and the NormalFloat of arXiv:2305.14314.
_FP4 = np.outer([1, -1], [0, 0.0625, 8, 12, 4, 6, 2, 3]).ravel() / 12
_NF4 = [
    *(-1.0, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
]


def matmul(body: Body) -> list[str]:
    a, packed, scales, zeros, groups, bias = body.inputs(6)
    depth, width, block = (body.attribute(name) for name in ("K", "N", "block_size"))
    bits, blocks, level = _bits(body), -(-depth // block), body.attribute("accuracy_level", 0)
    body.only(weight_prepacked=0)
    if level not in _ACCURACY_LEVELS:
        body.lacks(f"accuracy_level={level}")
    codes = _unpacked(body.value(packed).reshape(width, -1), bits)[:, :depth]
    zero: Any = np.full((width, blocks), 1 << (bits - 1), np.uint8)
    if zeros and body.value(zeros).dtype == np.uint8:
        zero = _unpacked(body.value(zeros).reshape(width, -1), bits)[:, :blocks]
    elif zeros:
        zero = body.add("Reshape", zeros, [width, blocks])
    steps = [body.add("Reshape", scales, [width, blocks]), zero]
    if groups:
        steps = [body.add("Gather", each, body.value(groups)[:depth], axis=1) for each in steps]
    weights = body.add("DequantizeLinear", codes, *steps, axis=1, block_size=1 if groups else block)
    if narrowest := _ACCURACY_LEVELS[level]:
        a = body.add("MayNarrow", a, to=narrowest)
    return [body.plus(body.add("MatMul", a, body.add("Transpose", weights)), bias)]


def matmul_bnb4(body: Body) -> list[str]:
    a, packed, largest = body.inputs(3)
    depth, width, block, kind = (body.attribute(name) for name in ("K", "N", "block_size", "quant_type"))
    body.only(transB=1, training_mode=0)
    if kind not in (0, 1):
        body.lacks(f"quant_type={kind}")
    codes = _unpacked(body.value(packed).reshape(-1, 1), 4)[:, ::-1].ravel()[: depth * width]  # the high half is first
    shares = np.asarray(_NF4 if kind else _FP4, np.float32).take(codes)
    weights = body.add("DequantizeLinear", shares, body.add("Reshape", largest, [-1]), axis=0, block_size=block)
    return [body.add("MatMul", a, body.add("Transpose", body.add("Reshape", weights, [width, depth])))]


def gather(body: Body) -> list[str]:
    data, indices, scales, zeros = body.inputs(4)
    codes, bits, shape = body.value(data), _bits(body), body.value(scales).shape
    along, blocked = (body.attribute(*each) % codes.ndim for each in (("gather_axis", 0), ("quantize_axis", 1)))
    block = body.attribute("block_size", 128)
    if codes.dtype == np.uint8 and (bits == 8 or blocked == codes.ndim - 1):
        codes = _unpacked(codes, bits)
        zero = _unpacked(body.value(zeros), bits)[..., : shape[-1]] if zeros else np.full(shape, 1 << (bits - 1))
    elif codes.dtype.name in ("int4", "uint4"):
        zero = body.value(zeros) if zeros else np.zeros(shape, np.int8)
    else:
        body.lacks(f"{codes.dtype} data in blocks along axis {blocked}")
    if along == blocked:
        table = body.add("DequantizeLinear", codes, scales, zero, axis=blocked, block_size=block)
        return [body.add("Gather", table, indices, axis=along)]
    rows = (body.add("Gather", each, indices, axis=along) for each in (codes, scales, zero))
    blocked += body.value(indices).ndim - 1 if blocked > along else 0
    return [body.add("DequantizeLinear", *rows, axis=blocked, block_size=block)]


def _bits(body: Body) -> int:
    bits: int = body.attribute("bits", 4)
    return bits if bits in (2, 4, 8) else body.lacks(f"bits={bits}")


def _unpacked(packed: Any, bits: int) -> Any:
    """Along the last axis, the low bits first."""
    parts = [(packed >> shift) & ((1 << bits) - 1) for shift in range(0, 8, bits)]
    return np.stack(parts, -1).reshape(*packed.shape[:-1], -1)
