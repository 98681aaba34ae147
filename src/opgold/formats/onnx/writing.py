"""Writes an ONNX model as a file, or as text for people."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import EncodeError

from opgold.files import explained, write_atomically


def write_model(folder: Path, model: onnx.ModelProto) -> None:
    path = folder / "model.onnx"
    try:
        write_atomically(path, model.SerializeToString())
    except (EncodeError, ValueError):  # over protobuf's 2 GB
        with explained("write", path):
            onnx.save(model, path, save_as_external_data=True, location="model.onnx.data")


def as_text(model: onnx.ModelProto) -> str:
    """Without its larger weights, whose types and shapes are listed instead."""
    for tensor in [*model.graph.initializer]:
        if np.prod(tensor.dims) > 16 or tensor.data_location == tensor.EXTERNAL:
            model.graph.value_info.append(
                onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            )
            model.graph.initializer.remove(tensor)
    return "\n".join(line[:300] for line in onnx.printer.to_text(model).splitlines()[:100])
