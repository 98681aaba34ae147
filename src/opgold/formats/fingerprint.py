"""Hashes of what a golden was computed from. They follow content, not the way a library serialises it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from opgold.worker.job import Tensors

Parts = Iterable[str | bytes]


def of_inputs(inputs: Tensors) -> str:
    return digest(part for name in sorted(inputs) for part in (name, *parts_of(inputs[name])))


def digest(parts: Parts) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        hashed.update(len(data).to_bytes(8, "little"))
        hashed.update(data)
    return hashed.hexdigest()[:32]


def parts_of(value: Any, other: Callable[[Any], Parts] = lambda value: [repr(value)]) -> Iterator[str | bytes]:
    """Of arrays and lists. `other` takes everything else."""
    if isinstance(value, np.ndarray):
        yield f"{value.dtype.name}{value.shape}"
        yield repr(value.tolist()) if value.dtype == object else value.tobytes()
    elif isinstance(value, list):
        yield f"[{len(value)}"
        for item in value:
            yield from parts_of(item, other)
    else:
        yield from other(value)
