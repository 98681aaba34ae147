"""Results that hold no element, which many of onnx.reference's operators fail on. Their shapes say it all."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_LONGEST_SHAPE = 64  # inference reads the values of inputs that are shapes, pads or scales, and needs no others


def empty_results(node: onnx.NodeProto, opset: int, inputs: Sequence[Any]) -> tuple[Any, ...] | None:
    """The node's results, if its data is empty and ONNX's shape inference shows that they all are."""
    given = {name: value for name, value in zip(node.input, inputs, strict=False) if name}
    if node.domain or not given or not all(isinstance(value, np.ndarray) for value in given.values()):
        return None
    if next(iter(given.values())).size:
        return None
    arrays = {name: np.asarray(value, getattr(value, "declared", None)) for name, value in given.items()}
    types = {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    }
    data = {name: numpy_helper.from_array(array) for name, array in arrays.items() if array.size <= _LONGEST_SHAPE}
    try:
        inferred = onnx.shape_inference.infer_node_outputs(onnx.defs.get_schema(node.op_type, opset), node, types, data)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, onnx.defs.SchemaError):
        return None
    results = []
    for name in node.output:
        tensor = inferred.get(name, onnx.TypeProto()).tensor_type
        shape = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim]
        if min(shape, default=-1) != 0:
            return None
        results.append(np.zeros(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type)))
    return tuple(results)
