"""The operators of each provider, from the lists that a release ships for its usability checker."""

from __future__ import annotations

import re
from collections.abc import Mapping

from opgold.runtimes.onnxruntime.settings import Release

_FILES = {
    "NeuralNetwork": ("coreml_supported_neuralnetwork_ops.md", "coreml_supported_ops.md"),
    "MLProgram": ("coreml_supported_mlprogram_ops.md",),
    "NNAPI": ("nnapi_supported_ops.md",),
}
_ROW = re.compile(r"^\|(ai\.onnx|com\.microsoft)[:.](\w+)\|", re.MULTILINE)  # one row has a dot for the colon
# What a provider takes and its list leaves out, with the first release to take it.
_UNLISTED: dict[str, dict[Release, tuple[str, ...]]] = {
    "NeuralNetwork": {(1, 16): ("ReduceMean",), (1, 27): ("Identity", "Tile")},
    "MLProgram": {
        (1, 21): ("ArgMax", "BatchNormalization", "ReduceMin", "ReduceProd"),
        (1, 22): ("Gather",),
        (1, 26): ("Pad",),
    },
    "NNAPI": {(1, 15): ("com.microsoft:QLinearMul",)},
}


def listed_operators(kind: str, files: Mapping[str, str], release: Release) -> frozenset[str] | None:
    """Each as DOMAIN:TYPE, or None if the release has no such list."""
    text = next((files[name] for name in _FILES[kind] if name in files), None)
    if text is None:
        return None
    unlisted = (name for since, names in _UNLISTED[kind].items() if since <= release for name in names)
    listed = {f"{domain}:{name}" for domain, name in _ROW.findall(text)}
    return frozenset(listed | {name if ":" in name else f"ai.onnx:{name}" for name in unlisted})
