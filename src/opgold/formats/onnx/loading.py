"""For the backends whose tools take an onnx.ModelProto."""

from __future__ import annotations

from typing import Any

from opgold.worker.job import Artifact


def load_model(artifact: Artifact) -> Any:
    import onnx

    return onnx.load(artifact.path) if artifact.path else onnx.load_model_from_string(artifact.data)
