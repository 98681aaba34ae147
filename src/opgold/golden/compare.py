"""Rule 1, which needs no allowance: names, dtypes, shapes, and the places of NaN and infinities."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opgold.suite.inputs import is_float
from opgold.suite.mismatch import Kind
from opgold.worker.job import Tensors

Array = NDArray[Any]


def tensors_in(value: Any, where: str = "") -> Iterator[tuple[str, Array]]:
    """The tensors of an output, each with the words that find it. A map counts as one, and a complex as pairs."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from tensors_in(item, f"{where}item {index}: ")
    elif isinstance(value, dict):
        yield where, np.array([value[key] for key in sorted(value)], np.float32)
    elif value is not None:
        yield where, np.stack([value.real, value.imag], -1) if value.dtype.kind == "c" else np.asanyarray(value)


def form_fault(actual: Any, golden: Any) -> tuple[Kind, str] | None:
    if _form(actual) != _form(golden):
        return Kind.DTYPE, f"{_form(actual)}, want {_form(golden)}"
    if isinstance(golden, np.ndarray):
        if actual.dtype != golden.dtype:
            return Kind.DTYPE, f"dtype {actual.dtype}, want {golden.dtype}"
        if actual.shape != golden.shape:
            return Kind.SHAPE, f"shape {actual.shape}, want {golden.shape}"
    elif isinstance(golden, dict) and actual.keys() != golden.keys():
        return Kind.SHAPE, f"keys {list(actual)}, want {list(golden)}"
    elif isinstance(golden, list):
        if len(actual) != len(golden):
            return Kind.SHAPE, f"a sequence of {len(actual)}, want {len(golden)}"
        for index, pair in enumerate(zip(actual, golden, strict=True)):
            if fault := form_fault(*pair):
                return fault[0], f"item {index}: {fault[1]}"
    return None


def special_fault(actual: Array, golden: Array) -> tuple[Kind, Array] | None:
    """The elements that differ in being NaN or infinite."""
    if not is_float(golden.dtype):
        return None
    got, want = actual.astype(np.float64), golden.astype(np.float64)
    nans = np.isnan(got) != np.isnan(want)
    differs = nans | ((np.isinf(got) | np.isinf(want)) & (got != want))
    return (Kind.NAN if nans.any() else Kind.INFINITY, differs) if differs.any() else None


def finite(array: Array) -> NDArray[np.float64]:
    wide = np.asarray(array, np.float64)
    return np.where(np.isfinite(wide), wide, 0.0)


def distance(actual: Array, golden: Array) -> NDArray[np.float64]:
    if golden.dtype.kind not in "iu":
        return np.asarray(np.abs(finite(actual) - finite(golden)))
    # Never through floats, which cannot tell 2**53 from its neighbour.
    got, want = (each.astype(np.uint64 if golden.dtype == np.uint64 else np.int64).ravel() for each in (actual, golden))
    apart = np.maximum(got, want).view(np.uint64) - np.minimum(got, want).view(np.uint64)
    return np.asarray(apart, np.float64).reshape(golden.shape)


def describe(actual: Array, golden: Array, bad: Array, allowed: Array | None = None, what: str = "differ") -> str:
    error = None if allowed is None or golden.dtype == bool else distance(actual, golden)
    at = int(np.argmax(bad if error is None else np.where(bad, error, 0)))
    where = list(map(int, np.unravel_index(at, golden.shape)))
    got, want = (repr(item) if isinstance(item, str) else item for item in (actual.flat[at], golden.flat[at]))
    text = f"{int(bad.sum())} of {bad.size} {what}; {'first' if error is None else 'worst'} at {where} is "
    text += f"{got!s}, want {want!s}"
    if error is not None and allowed is not None:
        near = error.flat[at] <= allowed.flat[at]
        text += " or a near tie" if near else f" (off by {error.flat[at]:.3g}, allowed {allowed.flat[at]:.3g})"
    return text


def overflowed(bad: Array) -> str:
    where = list(map(int, np.unravel_index(np.argmax(bad), bad.shape)))
    return f"{int(bad.sum())} of {bad.size} are infinite where the answer is finite; first at {where}"


def all_nan_outputs(golden: Tensors) -> list[str]:
    """Outputs that any broken kernel could match."""
    return [
        name
        for name, value in golden.items()
        if isinstance(value, np.ndarray) and value.size and is_float(value.dtype) and np.isnan(value).all()
    ]


def flat_outputs(golden: Tensors) -> list[str]:
    """Outputs that many a broken kernel could match: empty ones, and floats that are one value throughout."""
    return [
        name
        for name, value in golden.items()
        if isinstance(value, np.ndarray)
        and (not value.size or (value.size > 1 and is_float(value.dtype) and (value == value.flat[0]).all()))
    ]


def largest_error(actual: Tensors, golden: Tensors) -> float | None:
    """The largest difference between finite floats of matching outputs."""
    errors = []
    for name, want in golden.items():
        got = actual.get(name)
        comparable = isinstance(want, np.ndarray) and isinstance(got, np.ndarray) and got.shape == want.shape
        if comparable and got is not None and got.dtype == want.dtype and is_float(want.dtype):
            with np.errstate(all="ignore"):
                difference = np.abs(got.astype(np.float64) - want.astype(np.float64))
            errors.append(float(np.max(difference, where=np.isfinite(difference), initial=0.0)))
    return max(errors, default=None)


def _form(value: Any) -> str:
    forms = {np.ndarray: "a tensor", list: "a sequence", dict: "a map"}
    return next((text for form, text in forms.items() if isinstance(value, form)), "nothing")
