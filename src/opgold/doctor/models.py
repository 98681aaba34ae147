"""The models that the doctor runs."""

import numpy as np
from numpy.typing import DTypeLike

from opgold.formats.onnx.text import Onnx
from opgold.suite.case import Case
from opgold.suite.inputs import uniform
from opgold.suite.placement import Placement

TERMS = 1024
_ANYWHERE = (Placement(takes="any"),)  # the doctor reads the placement itself


def negation(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Case:
    """Of whole numbers that float16 holds too."""
    x = np.random.default_rng(0).integers(1, 2048, shape).astype(dtype)
    model = Onnx("y = Mul(x, w)", constants={"w": np.array(-1, dtype)})
    return Case("negation", model, inputs={"x": x}, expected={"y": -x}, placement=_ANYWHERE)


def convolution() -> Case:
    """With an answer of its own, since the oracle's would not do for onnx.reference."""
    random = np.random.default_rng(0)
    x, w = (random.uniform(-1, 1, shape).astype(np.float32) for shape in ((1, 16, 34, 34), (32, 16, 3, 3)))
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), (3, 3), axis=(2, 3))
    y = np.einsum("nchwij,ocij->nohw", windows, w).clip(min=0).astype(np.float32)
    model = Onnx("c = Conv(x, w)  y = Relu(c)", constants={"w": w})
    return Case("convolution", model, inputs={"x": x}, expected={"y": y}, placement=_ANYWHERE)


def quantised_convolution() -> Case:
    """For an accelerator that takes no floats."""
    text = """
        qx = QuantizeLinear(x, step, zero)
        dx = DequantizeLinear(qx, step, zero)
        dw = DequantizeLinear(w, step, zero)
        c = Conv<pads=[1, 1, 1, 1]>(dx, dw)
        qc = QuantizeLinear(c, wide_step, zero)
        y = DequantizeLinear(qc, wide_step, zero)
    """
    weights = np.random.default_rng(0).integers(0, 256, (8, 4, 3, 3), np.uint8)
    scales = {"step": np.float32(2**-7), "wide_step": np.float32(2**-4), "zero": np.uint8(128)}
    model = Onnx(text, constants={"w": weights, **scales})
    return Case("quantised-convolution", model, inputs={"x": uniform(shape=(1, 4, 8, 8))}, placement=_ANYWHERE)


def long_sums(dtype: DTypeLike) -> tuple[Case, np.ndarray]:
    """A Conv, and its exact sums. Float32 holds every partial sum exactly, in any order; float16 does not."""
    random = np.random.default_rng(0)
    x, w = (random.integers(-45, 46, shape) / 32 for shape in ((1, TERMS, 4, 4), (16, TERMS, 1, 1)))
    model = Onnx("y = Conv(x, w)", constants={"w": w.astype(dtype)})
    case = Case("long-sums", model, inputs={"x": x.astype(dtype)}, placement=_ANYWHERE)
    return case, np.einsum("nchw,oc->nohw", x, w[:, :, 0, 0])
