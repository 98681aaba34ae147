"""Says how far an update moved a golden, so that a ruined model is not taken without a word."""

from typing import Any

import numpy as np

from opgold.worker.job import Tensors


def describe_move(old: Tensors | None, new: Tensors) -> str:
    """One line for people, as in "y: 3 of 8 values moved, by up to 0.5 (relative 0.25)"."""
    if old is None:
        return "new"
    moves = {name: _move(old[name], value) if name in old else "a new output" for name, value in new.items()}
    moves |= {name: "gone" for name in old if name not in new}
    return "; ".join(f"{name}: {move}" for name, move in moves.items() if move) or "the same values"


def _move(old: Any, new: Any) -> str:
    old, new = np.asarray(old), np.asarray(new)
    changes = []
    if _type_name(old) != _type_name(new):
        changes.append(f"{_type_name(old)} became {_type_name(new)}")
    if old.shape != new.shape:
        changes.append(f"shape {list(old.shape)} became {list(new.shape)}")
    elif {_type_name(old), _type_name(new)} & {"string", "bool"}:
        if count := np.count_nonzero(old.astype(object) != new.astype(object)):
            changes.append(f"{count} of {new.size} values changed")
    else:
        changes += _numeric_changes(old.ravel(), new.ravel())
    return ", ".join(changes)


def _type_name(values: Any) -> str:
    return "string" if values.dtype.kind in "OSU" else str(values.dtype.name)


def _numeric_changes(old: Any, new: Any) -> list[str]:
    changes = []
    wide = np.complex128 if "c" in (old.dtype.kind, new.dtype.kind) else np.float64
    before, after = old.astype(wide), new.astype(wide)
    finite = np.isfinite(before) & np.isfinite(after)
    with np.errstate(all="ignore"):
        if old.dtype.kind in "iu" and new.dtype.kind in "iu":  # float64 would lose the low bits of int64
            distance = np.abs(new.astype(object) - old.astype(object)).astype(np.float64)
        else:
            distance = np.abs(after - before)
        if (moved := finite & (distance > 0)).any():
            relative = (distance[moved] / np.abs(before[moved])).max()
            scale = f"relative {relative:.3g}" if np.isfinite(relative) else "some from zero"
            changes.append(f"{moved.sum()} of {new.size} values moved, by up to {distance[moved].max():.3g} ({scale})")
    for word, test in (("NaN", np.isnan), ("infinite", np.isinf)):
        was, now = test(before), test(after)
        for verb, places in (("became", now & ~was), ("stopped being", was & ~now)):
            if places.any():
                changes.append(f"{places.sum()} of {new.size} values {verb} {word}")
    if flipped := np.count_nonzero(np.isinf(before) & np.isinf(after) & (before != after)):
        changes.append(f"{flipped} of {new.size} values became the other infinity")
    return changes
