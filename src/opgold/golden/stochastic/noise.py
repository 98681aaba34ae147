"""How large each operator's own rounding is, and seeded noise of that size.

With u the unit roundoff of the node's type:

- None where a node only moves data, or its result fits exactly.
- u × the result for Add, Mul and their kin, which IEEE 754 rounds once. Library functions get a few roundings more, and
  those that runtimes approximate, such as Sigmoid and Tanh, an absolute part too.
- For a sum of n terms, also the accumulator's u × (Σ|terms| + √n × the result) / 2.
- Noise on the inputs too for a normalisation, or any other operator whose steps are the runtime's choice.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from opgold.formats.onnx.graphs import attribute
from opgold.golden.evaluators import declared_float
from opgold.golden.stochastic import kinds
from opgold.golden.stochastic.sampled import real
from opgold.golden.tolerance import PRECISIONS, Arithmetic, Precision

_SINGLE, _HALF = PRECISIONS["float32"], PRECISIONS["float16"]
_LIBRARY = 4  # roundings: a library's Exp or Pow is right to about two units in the last place
_APPROXIMATION, _COARSE_ERF = 2, 4  # roundings of one. On WebGPU and on ARM, Erf is off by up to ten.
# coremltools fuses a scale and a shift into a batch norm whose variance is 1 + 1e-5, which loses 5e-6 of the product.
_AS_BATCH_NORM = 2.5e-6
_DRIFT = 1 / 16  # of a rounding for each term: equal terms round the same way each time, so their errors do not cancel
_CUBIC_TERM = 12  # a cubic weight near zero is what remains of terms as large as this, each of them rounded
_PARTS = 16  # places at which a partial sum is taken
# Never near zero, so that a single source of noise shows its size in every sample.
_DRAWS = np.concatenate([np.linspace(-1, -0.5, 128), np.linspace(0.5, 1, 128)])


def noise(keys: Any, seed: int) -> Iterator[Any]:
    """A draw of size about one for each sample. Equal keys get equal noise, as equal values round alike."""
    # Without the last bits, in which the oracle's own sums may differ.
    mixed = (real(keys).ravel().view(np.uint64) >> np.uint64(4)) ^ np.uint64(seed * 0x9E3779B1)
    mixed ^= mixed >> np.uint64(32)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(32)
    return (_DRAWS[each].reshape(np.shape(keys)) for each in mixed.view(np.uint8).reshape(-1, 8).T)


def rounding(value: Any, precision: Precision) -> Any:
    """What storing it costs. Nothing where it fits exactly, or a mask's (1 - 1) × -3e38 would drown everything."""
    size = np.where(_is_exact(value, precision), 0.0, np.abs(value))
    return np.maximum(precision.roundoff * size, np.minimum(size, precision.smallest))


def lifting(factor: Any, precision: Precision) -> Any:
    """A converter may round a factor that is too small for the type away from zero, as coremltools does."""
    return np.where((factor != 0) & (np.abs(factor) < precision.smallest), precision.smallest, 0.0)


def _is_exact(value: Any, precision: Precision) -> Any:
    # The oracle's own float64 always fits float64, so there only the values that float32 holds count.
    return (value.astype(np.float32 if precision.dtype == np.float64 else precision.dtype) == value) | np.isnan(value)


@dataclass(frozen=True)
class Kernel:
    """One node as a target computes it."""

    node: NodeProto
    arithmetic: Arithmetic
    own: Precision  # of its result

    @classmethod
    def of(cls, node: NodeProto, arithmetic: Arithmetic, result: Any) -> "Kernel | None":
        """None unless the result is a tensor of floats that round."""
        declared = declared_float(result) if isinstance(result, np.ndarray | np.generic) else None
        return None if declared is None else cls(node, arithmetic, PRECISIONS[arithmetic.type_of(declared, node.name)])

    @property
    def inner(self) -> Precision:
        """What it sums and approximates in."""
        if self.own is _HALF and self.arithmetic.sums_in_float16:
            return _HALF
        return self.own if self.own.roundoff < _SINGLE.roundoff and self._stash is not _SINGLE else _SINGLE

    @property
    def squares_in(self) -> Precision:
        return self._stash if self._stash and not self.arithmetic.precision else self.own

    @property
    def _stash(self) -> Precision | None:
        if self.node.op_type not in kinds.STASHING:
            return None
        return PRECISIONS.get(helper.tensor_dtype_to_np_dtype(attribute(self.node, "stash_type", 1)).name)

    def of_input(self, index: int, value: Any) -> Any:
        """An operator of many steps is taken to be exact for inputs that are slightly off (backward error)."""
        kind, size = self.node.op_type, _finite(np.abs(value))
        if kind not in kinds.NORMALISING:
            size = size + (kind == "GridSample" and index == 1)  # its coordinates count from -1
            return max(self.own.roundoff, 0 if kind in kinds.OF_FEW_STEPS else _LIBRARY * self.inner.roundoff) * size
        roundoff = max(self.own.roundoff, self.inner.roundoff)
        if index or not value.size:
            return roundoff * size
        axes = self._normalised_axes(value.ndim)
        summed = self.inner.roundoff * math.sqrt(math.prod(value.shape[axes[0] :])) / 2
        if kind not in kinds.CENTRING:
            return (roundoff + summed) * size
        mean = np.abs(value.mean(axes, keepdims=True))
        inside = size.mean(axes, keepdims=True)
        if kind in ("GroupNormalization", "MeanVarianceNormalization"):  # ONNX defines them by E[x²] - E[x]²
            inside = inside + _LIBRARY * mean**2 / np.maximum(value.std(axes, keepdims=True), mean * roundoff + 1e-300)
        return (roundoff + summed) * (size + mean) + self.inner.roundoff * inside

    def _normalised_axes(self, rank: int) -> tuple[int, ...]:
        along = self.node.op_type in kinds.ALONG_AXIS
        return tuple(range(attribute(self.node, "axis", -1) % rank if along else min(2, rank - 1), rank))

    def _of_mean(self, x: Any, scale: Any) -> Any:
        """A rounded mean shifts a whole row, as no noise on the inputs does. A row of two shows no such noise."""
        axes = self._normalised_axes(x.ndim)
        deviation = np.sqrt(x.var(axes, keepdims=True) + attribute(self.node, "epsilon", 1e-5))
        gain = scale if self.node.op_type in kinds.ALONG_AXIS else scale.reshape(-1, *[1] * (x.ndim - 2))
        return self.inner.roundoff * np.abs(x.mean(axes, keepdims=True) * gain) / deviation

    def of_result(self, y: Any, inputs: list[Any], on_magnitudes: Callable[[], Any]) -> Any:
        """`on_magnitudes` evaluates the node on the absolute values of its inputs."""
        kind, own, inner = self.node.op_type, self.own.roundoff, self.inner.roundoff
        stored = rounding(y, self.own)
        if kind == "Mul" and self.own is _SINGLE and any(_is_per_channel(each, y) for each in inputs):
            return stored + np.where(stored > 0, _AS_BATCH_NORM * np.abs(y), 0.0)
        if kind in kinds.ROUNDED_ONCE or not y.size or not all(np.size(each) for each in inputs[:1]):
            return stored
        size, x = np.abs(y), real(inputs[0]) if inputs and inputs[0].dtype.kind not in "OU" else y
        if kind in kinds.SUMS:
            more = self._of_sum(
                size, [real(each) for each in inputs if each is not None], np.maximum(np.abs(on_magnitudes()), size)
            )
        elif kind.startswith("Scatter") and attribute(self.node, "reduction") == b"add":  # its terms may cancel
            more = np.where(y == x, 0.0, own * np.abs(on_magnitudes()))
        elif kind in ("DFT", "STFT"):
            more = own * _of_transform(self.node, y, inputs)
        elif kind in ("Resize", "Upsample"):  # the coordinates are rounded, and they grow with the image
            reach = max(x.shape[2:] if x.ndim > 2 and x.shape[:2] == y.shape[:2] else x.shape)
            reach += _CUBIC_TERM * (attribute(self.node, "mode") == b"cubic")
            axes = range(x.ndim)[-2:] if x.shape[:-2] == y.shape[:-2] else np.flatnonzero(np.subtract(x.shape, y.shape))
            steepest = np.abs(x).max(tuple(axes), keepdims=True)
            more = own * np.abs(on_magnitudes()) + min(own, _SINGLE.roundoff) * reach * steepest
        else:
            more = min(inner, _SINGLE.roundoff) * _LIBRARY * size + self._of_function(x, size)
            if kind in ("LayerNormalization", "InstanceNormalization") and x.shape == y.shape:
                more = more + self._of_mean(x, real(inputs[1]))
            if kind in kinds.ELEMENTWISE:  # a function that has saturated is exact
                more = np.where((size == 1 if kind == "Erf" else y == np.rint(y)) & (stored == 0), 0.0, more)
        return _finite(stored + more)

    def _of_function(self, x: Any, size: Any) -> Any:
        kind, own, inner = self.node.op_type, self.own.roundoff, self.inner.roundoff
        exponent = inner * size * np.abs(np.log(size + (size == 0))) if kind in kinds.EXPONENTIAL else 0.0
        if kind in kinds.APPROXIMATED | kinds.OF_APPROXIMATED:
            return (_COARSE_ERF if kind == "Erf" else _APPROXIMATION) * inner + exponent
        if kind in kinds.OFFSET:
            return own
        if kind in kinds.GATED:
            return own * np.abs(x)
        if kind in ("Softmax", "LogSoftmax", "ReduceLogSumExp", "ReduceLogSum"):
            terms = x.size / size.size if kind.startswith("Reduce") else x.shape[attribute(self.node, "axis", -1)]
            summed = own + inner * math.sqrt(terms) / 2
            return size * (summed + own * np.abs(np.log(size + (size == 0)))) if kind == "Softmax" else summed
        return inner * size.max() if kind.startswith("TreeEnsemble") else exponent

    def _of_sum(self, size: Any, inputs: list[Any], magnitudes: Any) -> Any:
        """Each addition rounds a partial sum, and those errors add up as a random walk."""
        kind, terms = self.node.op_type, max(_terms(self.node, inputs, size), 1.0)
        factors = inputs[: 2 if kind in kinds.PRODUCTS else 1]
        growth = math.sqrt(terms) / 2 + _DRIFT * terms * min(map(_share_repeated, factors))
        error = self.inner.roundoff * (magnitudes / 2 + growth * size)
        if kind in ("MatMul", "Gemm", "Conv"):
            # As a share of each result's own terms, so that one huge row loosens no other.
            others = (0, *range(2, size.ndim)) if kind == "Conv" else tuple(range(size.ndim - 1))
            share = _finite(_partial_sums(self.node, *factors) / magnitudes.mean(others, keepdims=True))
            error = np.maximum(error, self.inner.roundoff * math.sqrt(terms) / 2 * share * magnitudes)
        if kind in kinds.PRODUCTS:  # a fusion may round the weights anew, and a kernel each product
            error = error + self.own.roundoff * magnitudes / math.sqrt(terms)
        if kind in kinds.COUNTING and all((each == np.rint(each)).all() for each in factors):
            return np.where((magnitudes * self.inner.roundoff <= 1) & _is_exact(size, self.own), 0.0, error)
        return error


def _terms(node: NodeProto, inputs: list[Any], y: Any) -> float:
    """How many terms each result sums."""
    x, kind = inputs[0], node.op_type
    if kind in ("Conv", "DeformConv", "ConvTranspose"):
        return float(inputs[1].size / y.shape[1])
    if kind in ("MatMul", "Gemm"):
        return float(x.shape[0 if attribute(node, "transA", 0) else -1])
    if kind == "Einsum":
        equation = attribute(node, "equation").decode().replace(" ", "")
        operands, _, kept = equation.partition("->")
        lengths: dict[str, int] = {}
        for letters, each in zip(operands.split(","), inputs, strict=True):
            before, _, after = letters.partition("...")
            lengths |= dict(zip(before, each.shape, strict=False)) | dict(
                zip(after[::-1], each.shape[::-1], strict=False)
            )
        return float(math.prod(length for letter, length in lengths.items() if letter not in kept))
    if kind == "CumSum":
        return float(x.shape[int(inputs[1].item())])
    if kind in ("Sum", "Mean"):
        return len(inputs)
    return float(math.prod(attribute(node, "kernel_shape") or [x.size / y.size]))


def _partial_sums(node: NodeProto, x: Any, w: Any) -> Any:
    """Their usual size for each column of weights, on the mean input. Runs of one sign make it dwarf the result."""
    shape: tuple[int, ...] = (-1,)
    if node.op_type == "Conv" and attribute(node, "group", 1) == 1:
        mean = x.mean((0, *range(2, x.ndim))).repeat(math.prod(w.shape[2:]))
        w, shape = w.reshape(len(w), -1).T, (-1, *[1] * (x.ndim - 2))
    elif node.op_type != "Conv" and w.ndim == 2:
        rows = x.T if attribute(node, "transA", 0) else x.reshape(-1, x.shape[-1])
        mean, w = attribute(node, "alpha", 1.0) * rows.mean(0), w.T if attribute(node, "transB", 0) else w
    else:
        return 0.0
    parts = [a @ b for a, b in zip(np.array_split(mean, _PARTS), np.array_split(w, _PARTS), strict=True)]
    return np.sqrt(np.mean(np.cumsum(parts, 0) ** 2, 0)).reshape(shape)


def _is_per_channel(factor: Any, y: Any) -> bool:
    return bool(y.ndim == 4 and np.shape(factor) in ((y.shape[1], 1, 1), (1, y.shape[1], 1, 1)))


def _finite(size: Any) -> Any:
    return size if np.isfinite(size.sum()) else np.nan_to_num(size, posinf=0.0)


def _share_repeated(array: Any) -> float:
    flat = array.flat[: 1 << 16]
    return float(((flat[1:] == flat[:-1]) & (flat[1:] != 0)).sum() / max(flat.size, 1))


def _of_transform(node: NodeProto, y: Any, inputs: list[Any]) -> Any:
    """In roundings. Every term reaches every result, so the error is a share of the whole spectrum."""
    x = inputs[0]
    rest: list[Any] = [*inputs[1:], None, None, None]
    if node.op_type == "STFT":
        axis, length = -2, len(rest[1]) if rest[1] is not None else int(rest[2].item())
    else:
        axis = attribute(node, "axis", -2) if rest[1] is None else int(rest[1].item())
        length = x.shape[axis] if rest[0] is None else int(rest[0].item())
    # A length that is no power of two goes through Bluestein's chirp, whose rounded angles grow with it.
    growth = 2 * math.pi * length if length.bit_count() > 1 else _LIBRARY * length.bit_length()
    return growth * np.sqrt(np.mean(np.square(y), (axis, -1), keepdims=True))
