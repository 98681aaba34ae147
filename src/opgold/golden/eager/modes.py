"""Makes PyTorch compute in float64, whatever types a model names, and adds each operator's rounding as noise."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from opgold.formats.torch.program import tensors_in

_WIDE = dict.fromkeys((torch.bfloat16, torch.float16, torch.float32, torch.float64), torch.float64)
_WIDE |= dict.fromkeys((torch.complex64, torch.complex128), torch.complex128)
_MOVING = {
    *("_to_copy", "_unsafe_view", "cat", "clone", "constant_pad_nd", "copy", "embedding", "flip", "gather", "index"),
    *("index_select", "max_pool2d_with_indices", "relu", "repeat", "stack", "where", "empty", "empty_like"),
}
_SUMS = {"addmm", "avg_pool2d", "baddbmm", "bmm", "convolution", "cumsum", "dot", "mean", "mm", "mv", "sum"}
# Runtimes approximate these, or build them from such a function, so the error is on a scale of one.
_APPROXIMATED = {"cos", "elu", "erf", "gelu", "sigmoid", "silu", "sin", "softplus", "tanh", "_log_softmax"}
_APPROXIMATION = 4  # roundings
_ROUNDINGS = 2  # in one operator, since converters build many from several


class _Mode(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True  # such as cond, whose branches then run as they are


class Declared(_Mode):
    """Notes the float type in which a plain run computes each call of each operator."""

    def __init__(self) -> None:
        super().__init__()
        self.types: dict[Any, list[Any]] = defaultdict(list)

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **kwargs or {})
        self.types[operator] += [each.dtype for each in _floats(result)[:1]]
        return result


class Wide(_Mode):
    """A cast to a 16-bit float still rounds, as it does in the ONNX oracle."""

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        asked = (kwargs or {}).get("dtype")
        args, kwargs = tree_map(widened, (args, kwargs or {}))
        result = self.compute(operator, args, kwargs)
        if operator is torch.ops.aten._to_copy.default and asked in (torch.float16, torch.bfloat16):
            result = result.to(asked)
        return tree_map(widened, result)

    def compute(self, operator: Any, args: Any, kwargs: Any) -> Any:
        return operator(*args, **kwargs)


class Noisy(Wide):
    """Stochastic arithmetic, as docs/reference/verdicts.md describes it for ONNX."""

    def __init__(self, declared: Declared, seed: int, in_half: bool, sums_in_half: bool) -> None:
        super().__init__()
        self._types = {operator: iter(types) for operator, types in declared.types.items()}
        self._generator = torch.Generator().manual_seed(seed)
        self._in_half, self._sums_in_half = in_half, sums_in_half

    def stored(self, tensor: Any) -> Any:
        """An input or a weight, which a converter may have rounded to float16."""
        tensor = widened(tensor)
        return self._rounded(tensor, torch.float16) if self._in_half and _floats(tensor) else tensor

    def compute(self, operator: Any, args: Any, kwargs: Any) -> Any:
        name = operator.__name__.partition(".")[0].removesuffix("_")
        if name in _MOVING or getattr(operator, "is_view", True):
            return operator(*args, **kwargs)
        own = next(self._types.get(operator, iter(())), torch.float32)
        own = torch.float16 if self._in_half else own
        inner = own if own == torch.float64 or self._sums_in_half else torch.float32
        extra: Any = _APPROXIMATION * _roundoff(inner) if name in _APPROXIMATED else 0.0
        if name in _SUMS:
            extra = _roundoff(inner) * operator(*tree_map(_absolute, args), **kwargs).abs()
        elif torch.Tag.pointwise not in operator.tags and not operator._schema.is_mutable:
            # A fused operator, such as a normalisation, may cancel inside. Noise on its inputs shows how much.
            args = tree_map(lambda each: self._blurred(each, own) if _floats(each) else each, args)
        result = operator(*args, **kwargs)
        for each in _floats(result)[:1]:
            noise = torch.where(_fits(each, own), 0.0, extra * self._draws(each))
            each.copy_(self._rounded(each, own, _ROUNDINGS) + noise)
        return result

    def _rounded(self, value: Any, dtype: Any, times: int = 1) -> Any:
        """No noise where it fits exactly, or a mask's (1 - 1) × -3e38 would drown everything."""
        smallest = 2.0**-24 if dtype == torch.float16 else 0.0
        size = torch.maximum(times * _roundoff(dtype) * value.abs(), value.abs().clamp(max=smallest))
        return torch.where(_fits(value, dtype), value, value + size * self._draws(value))

    def _blurred(self, value: Any, dtype: Any) -> Any:
        return value * (1 + _roundoff(dtype) * self._draws(value))

    def _draws(self, like: Any) -> Any:
        """Of either sign, and between a half and one."""
        draws = torch.rand(like.shape, generator=self._generator, dtype=torch.float64) - 0.5
        return draws + draws.sign() / 2


def widened(value: Any) -> Any:
    if torch.is_tensor(value):
        return value.to(_WIDE.get(value.dtype, value.dtype))
    return _WIDE.get(value, value) if isinstance(value, torch.dtype) else value


def _floats(tree: Any) -> list[Any]:
    return [each for each in tensors_in(tree) if each.is_floating_point()]


def _absolute(value: Any) -> Any:
    return value.abs() if torch.is_tensor(value) and value.is_floating_point() else value


def _roundoff(dtype: Any) -> float:
    return float(torch.finfo(dtype).eps / 2)


def _fits(value: Any, dtype: Any) -> Any:
    return (value.to(torch.float32 if dtype == torch.float64 else dtype) == value) | ~value.isfinite()
