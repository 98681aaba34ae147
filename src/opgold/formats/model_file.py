"""A model that is a file, in whichever format."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from opgold.errors import BadInput, unknown_name
from opgold.formats import find_format, format_of, suffixes
from opgold.formats.limits import Limits
from opgold.worker.job import Artifact, Tensors


class ModelFile:
    """A file such as an .onnx or .tflite. A relative path starts from the folder of the file that names it.

    `signature` chooses one of a .tflite's signatures, or of an .mlpackage's functions.

    A case that only names a file is read as `opgold check` reads it: every signature and data set must pass, and
    missing inputs are generated. If no right answer can be had, that is an error.
    """

    def __init__(self, path: str | os.PathLike[str], *, signature: str | None = None) -> None:
        self.signature = signature
        caller = sys._getframe(1).f_globals.get("__file__", "")
        self.path = Path(path) if os.path.isabs(path) else Path(caller).absolute().parent / path

    def build(self, inputs: Tensors) -> Artifact:
        return with_signature(open_model(self.path), self.signature)


def open_model(path: Path, limits: Limits | None = None) -> Artifact:
    if (found := format_of(path)) is None:
        raise BadInput(f"{path} is not a model that opgold reads. Give a file ending in {', '.join(suffixes())}.")
    return found.open(path, limits or Limits.configured())


def with_signature(model: Artifact, signature: str | None) -> Artifact:
    if signature is None:
        return model
    if signature not in (names := find_format(model.format).signatures(model)):
        raise BadInput(f"{model.path}: {unknown_name('signature', signature, names)}")
    return replace(model, meta={**model.meta, "signature": signature})
