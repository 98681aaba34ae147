"""Writes a case as a folder in ONNX's test-data layout."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from onnx import numpy_helper

from opgold.errors import BadInput
from opgold.files import explained, write_atomically
from opgold.suite.case import Case, Refusal, Tolerance
from opgold.worker.job import Tensors


@contextmanager
def fresh_folder(folder: Path) -> Iterator[None]:
    """Claim a folder before the work begins, and give it up if nothing came of it. Nothing is ever overwritten."""
    with explained("create", folder):
        existed = folder.exists()
        if existed and (not folder.is_dir() or any(folder.iterdir())):
            raise BadInput(f"{folder} already exists, and is not an empty folder. Give --out a new name.")
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()


def holds_all_of(case: Case) -> bool:
    """Whether a model and its tensors are all that the case says."""
    refusal = isinstance(case.expected, Refusal)
    counts = case.repeat is not None or case.threads is not None
    return not (counts or case.tolerance != Tolerance() or case.options or case.placement or case.through or refusal)


def write_test_data(
    folder: Path,
    inputs: Tensors,
    outputs: Tensors,
    before: Sequence[Tensors] = (),
    after: Sequence[Tensors] = (),
    signature: str = "",
) -> None:
    """The inputs that ran `before` and `after` in the same session are data sets too."""
    data_sets = [*((each, {}) for each in before), (inputs, outputs), *((each, {}) for each in after)]
    for number, data_set in enumerate(data_sets):
        inner = folder / f"test_data_set_{number}" / signature
        for side, tensors in zip(("input", "output"), data_set, strict=True):
            for index, (name, value) in enumerate(tensors.items()):
                write_atomically(inner / f"{side}_{index}.pb", _serialised(name, value))


def _serialised(name: str, value: Any) -> bytes:
    if isinstance(value, np.ndarray):
        return bytes(numpy_helper.from_array(value, name).SerializeToString())
    proto = numpy_helper.from_list(value, name) if isinstance(value, list) else numpy_helper.from_optional(value, name)
    return bytes(proto.SerializeToString())
