"""What the converters read alike in an ONNX model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from opgold.errors import Unconvertible

_STANDARD_DOMAINS = ("", "ai.onnx")
_OLDEST_OPSET = 7  # before it, broadcasting had rules of its own


def opset_of(model: onnx.ModelProto, target: str) -> int:
    """Refuses one that the installed onnx does not define, since an operator may mean something else there."""
    opset = max((each.version for each in model.opset_import if each.domain in _STANDARD_DOMAINS), default=0)
    newest = onnx.defs.onnx_opset_version()
    if not _OLDEST_OPSET <= opset <= newest:
        raise Unconvertible(f"Cannot lower opset {opset} to {target}. Use opset {_OLDEST_OPSET} to {newest}.")
    return opset


def operator_of(node: onnx.NodeProto) -> str:
    """With its domain, unless that is ONNX's own."""
    return node.op_type if node.domain in _STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"


def value_of(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def constant_from(attribute: Callable[[str], Any]) -> NDArray[Any] | None:
    """The value of the Constant node that has these attributes. None if it is sparse or holds text."""
    if (tensor := attribute("value")) is not None:
        return numpy_helper.to_array(tensor)
    for name in ("value_float", "value_floats", "value_int", "value_ints"):
        if (value := attribute(name)) is not None:
            return np.array(value, np.float32 if "float" in name else np.int64)
    return None
