"""Operators that arrange values and do no arithmetic."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from onnx import helper
from onnx.reference.op_run import OpRun
from onnx.reference.ops import load_op, op_resize

from opgold.golden.operators.windows import Array

_SLICE_SETTINGS = ("starts", "ends", "axes", "steps")  # attributes before opset 10
# Where each of `new` elements lies among `old` ones, as a fraction of whole numbers.
_PLACES: dict[str, Callable[..., Any]] = {
    "half_pixel": lambda at, old, new: ((2 * at + 1) * old - new, 2 * new),
    "pytorch_half_pixel": lambda at, old, new: (((2 * at + 1) * old - new) * (new > 1), 2 * new),
    "asymmetric": lambda at, old, new: (at * old, new),
    "align_corners": lambda at, old, new: (at * (old - 1), max(new - 1, 1)),
}
_NEAREST: dict[str, Callable[..., Any]] = {
    "floor": lambda above, below: above // below,
    "ceil": lambda above, below: -(-above // below),
    "round_prefer_floor": lambda above, below: -((below - 2 * above) // (2 * below)),
    "round_prefer_ceil": lambda above, below: (2 * above + below) // (2 * below),
}


class Loop(OpRun):
    """The reference runs no trip when the condition is left out, and joins what it should stack."""

    def need_context(self) -> bool:
        return True

    def _run(self, trips: Array | None = None, going: Any = None, *carried: Any, **given: Any) -> tuple[Any, ...]:
        body, trip = given["body"], 0
        scans: list[list[Array]] = [[] for _ in body.output_names[1 + len(carried) :]]
        outer = {name: value for name, value in given["context"].items() if name not in body.rt_inits_}
        going = np.array(True) if going is None else going
        while going.item() and (trips is None or trip < trips.item()):
            own = dict(zip(body.input_names, (np.array(trip, np.int64), going, *carried), strict=True))
            going, *results = body.run(None, outer | own, attributes=given.get("attributes"))
            carried, trip = tuple(results[: len(carried)]), trip + 1
            for scan, value in zip(scans, results[len(carried) :], strict=True):
                scan.append(value)
        declared = body.output_types[1 + len(carried) :]
        return (*carried, *(_stacked(scan, kind) for scan, kind in zip(scans, declared, strict=True)))


def _stacked(values: list[Array], declared: Any) -> Array:
    if values:
        stacked = np.empty_like(values[0], shape=(len(values), *values[0].shape))
        return np.stack(values, out=stacked)
    tensor = declared.tensor_type
    shape = [0, *(dim.dim_value for dim in tensor.shape.dim)]
    return np.zeros(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))


class Unsqueeze(OpRun):
    """Before opset 13 the reference adds the axes one by one, which is right only if they rise from zero up."""

    def _run(self, x: Array, listed: Array | None = None, axes: Any = None) -> tuple[Array]:
        return (np.expand_dims(x, tuple(np.ravel(axes if listed is None else listed))),)


class Squeeze(OpRun):
    """The reference has the same fault as in Unsqueeze."""

    def _run(self, x: Array, listed: Array | None = None, axes: Any = None) -> tuple[Array]:
        axes = axes if listed is None else listed
        return (np.squeeze(x, None if axes is None else tuple(np.ravel(axes))),)


class SequenceInsert(OpRun):
    """The reference puts at the front what belongs at the end, and cannot insert at a position in an empty sequence."""

    def _run(self, sequence: list[Array], tensor: Array, position: Array | None = None) -> tuple[list[Array]]:
        at = len(sequence) if position is None else position.item()
        if abs(at) > len(sequence):
            raise IndexError(f"a sequence of {len(sequence)} has no position {at}")
        return ([*sequence[:at], tensor, *sequence[at:]],)


class OneHot(OpRun):
    """The reference takes no depth of rank one, and does not cut the fractions off indices and depth."""

    def _run(self, indices: Array, depth: Array, values: Array, axis: int = -1) -> tuple[Array]:
        classes, wanted = int(depth.item()), indices.astype(np.int64)[..., None]
        hot = np.where(wanted < 0, wanted + classes, wanted) == np.arange(classes)
        return (values[np.moveaxis(hot, -1, axis).astype(np.intp)],)


class Slice(OpRun):
    """The reference follows numpy, which takes nothing when a backward slice starts before the first element."""

    def _run(self, x: Array, *inputs: Any, **given: Any) -> tuple[Array]:
        settings: Any = (*inputs, None, None)[:4] if inputs else map(given.get, _SLICE_SETTINGS)
        starts, ends, axes, steps = settings
        count = np.size(starts)
        axes = range(count) if axes is None or not np.size(axes) else axes
        steps = [1] * count if steps is None else steps
        picks: Any = [slice(None)] * x.ndim
        for start, end, axis, step in zip(*(np.ravel(each) for each in (starts, ends, axes, steps)), strict=True):
            picks[axis] = slice(max(int(start), -x.shape[axis]), end, step)
        return (x[(*picks, ...)],)


class Resize(op_resize.Resize):
    """The reference finds the nearest element by weighing its neighbours with zero, so an infinity spoils them.

    It also rounds the ratio of two sizes, which moves a place that lies exactly on an element, or between two.
    """

    def _run(self, x: Array, *inputs: Any, **given: Any) -> Any:  # type: ignore[override]
        resize: Any = super()._run
        if given["mode"] != "nearest":
            # As a float32 it would make the weights float32 too.
            return resize(x, *inputs, **given | {"cubic_coeff_a": float(given["cubic_coeff_a"])})
        sizes, transformation = inputs[2] if inputs[2:] else None, given["coordinate_transformation_mode"]
        stretches = given.get("keep_aspect_ratio_policy") in (None, "stretch")
        if sizes is not None and sizes.size and stretches and transformation in _PLACES:
            for axis, size in zip(given.get("axes") or range(x.ndim), sizes.tolist(), strict=True):
                place = _PLACES[transformation](np.arange(size), x.shape[axis], size)
                x = x.take(_NEAREST[given["nearest_mode"]](*place), axis, mode="clip")
            return (x,)
        numbered = np.arange(x.size, dtype=np.float64).reshape(x.shape)
        chosen = resize(numbered, *inputs, **given | {"extrapolation_value": -1.0})[0].astype(np.int64)
        return (np.append(x, np.asarray(given["extrapolation_value"]).astype(x.dtype))[chosen],)


class GridSample(load_op("", "GridSample", 20)):  # type: ignore[misc]
    """The reference rounds the coordinates to float32."""

    mode_mapping: ClassVar = {bi + mode: mode for mode in ("linear", "cubic", "nearest") for bi in ("", "bi")}

    def _gs_denormalize_coordinates(self, n: Array, dims: Any, align_corners: bool) -> Any:
        return self._gs_denormalize(np.asarray(n, np.float64), np.array(dims), align_corners)


class Optional(OpRun):
    """The reference puts the value in a list, which makes it a sequence."""

    def _run(self, value: Any = None, **_: Any) -> tuple[Any]:
        return (value,)

    def _check_and_fix_outputs(self, res: tuple[Any, ...]) -> tuple[Any, ...]:
        return res  # which may hold None


class StringNormalizer(OpRun):
    """The reference strips accents, drops stop words from inside a string, and changes the process's locale."""

    def _run(self, x: Array, **given: Any) -> tuple[Array]:
        fold = str if given.get("is_case_sensitive") else str.lower
        change = {"LOWER": str.lower, "UPPER": str.upper}.get(given["case_change_action"], lambda text: text)
        stop_words = set(map(fold, given.get("stopwords") or ()))
        kept = [change(text) for text in x.flat if fold(text) not in stop_words] or [""]
        return (np.array(kept, object).reshape(*x.shape[:-1], -1),)
