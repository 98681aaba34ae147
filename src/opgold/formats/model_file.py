"""A model that is a file, in whichever format."""

import os
import sys
from pathlib import Path

from opgold.errors import BadInput
from opgold.formats import format_of, suffixes
from opgold.formats.limits import Limits
from opgold.worker.job import Artifact, Tensors


class ModelFile:
    """A file such as an .onnx or .tflite. A relative path starts from the folder of the file that names it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        caller = sys._getframe(1).f_globals.get("__file__", "")
        self.path = Path(path) if os.path.isabs(path) else Path(caller).absolute().parent / path

    def build(self, inputs: Tensors) -> Artifact:
        return open_model(self.path)


def open_model(path: Path, limits: Limits | None = None) -> Artifact:
    if (found := format_of(path)) is None:
        raise BadInput(f"{path} is not a model that opgold reads. Give a file ending in {', '.join(suffixes())}.")
    return found.open(path, limits or Limits.configured())
