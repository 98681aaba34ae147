"""Recognises the files that people end up with in place of a model or a tensor."""

import re
from collections.abc import Iterable
from pathlib import Path

from opgold.errors import BadInput
from opgold.files import explained

_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
_PLACEHOLDERS = (
    (rb"\Z", "is empty. Export or download it again."),
    (
        _TEXT_START + rb"version https://git-lfs",
        "is a Git LFS pointer, not the file itself. Run `git lfs pull`, or download the file directly.",
    ),
    (rb"(?:\.\./)*(?:/|\.git/)annex/objects/", "is a git-annex pointer, not the file itself. Run `git annex get`."),
)
BAD_DOWNLOADS = (
    (
        _TEXT_START + rb"(?i:<!doctype html|<html|<head|<body|<!--|<\?xml)",
        "is an HTML or XML page, as a browser saves it or a server sends with an error. "
        "Download the raw file, not the page about it.",
    ),
    (_TEXT_START + rb'\{\s*"', "is JSON text, perhaps a server's error message. Download the file again."),
    (rb"\x1f\x8b\x08", "is a gzip archive. Unpack it first."),
)
MISNAMED = {
    "tflite": (rb"(?s:.{4})TFL3", "holds a TFLite model. Give it the ending .tflite."),
    "circle": (rb"(?s:.{4})CIR0", "holds a Circle model. Give it the ending .circle."),
    "ort": (rb"(?s:.{4})ORTM", "is in onnxruntime's own .ort format. Give it the ending .ort."),
}
OTHER_MODELS = (
    (rb"PK\x03\x04", "is a ZIP archive, as PyTorch and Keras save. Unpack it, or export the model."),
    (rb"\x80[\x02-\x05]", "is a Python pickle, which opgold never loads. Export the model."),
    (rb"\x89HDF", "is an HDF5 file, as Keras saves. Export the model."),
)


def refuse_missing(path: Path) -> None:
    if not path.is_file():
        if path.is_symlink() and not path.exists():
            raise BadInput(f"{path} is a link to {path.readlink()}, which does not exist. Fetch that file.")
        raise BadInput(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}. Check the path.")


def refuse_impostor(path: Path, others: Iterable[tuple[bytes, str]] = BAD_DOWNLOADS) -> None:
    """A placeholder is wrong for every format. Which `others` are wrong depends on what the file should be."""
    with explained("read", path), path.open("rb") as file:
        start = file.read(256)
    for pattern, complaint in (*_PLACEHOLDERS, *others):
        if re.match(pattern, start):
            raise BadInput(f"{path} {complaint}")
