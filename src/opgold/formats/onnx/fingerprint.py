"""The hash of an ONNX model, which is the same whichever release of onnx serialises it."""

from collections.abc import Iterator
from typing import Any

import onnx
from onnx import helper, numpy_helper

from opgold.formats.fingerprint import digest, parts_of


def of_model(model: onnx.ModelProto) -> str:
    """Node names, documentation and inferred shapes are left out, since they cannot change the answer."""
    opsets = sorted((opset.domain, opset.version) for opset in model.opset_import)
    functions = [[function.name, *function.input, *function.output, *function.node] for function in model.functions]
    return digest(parts_of([repr(opsets), model.graph, functions], _parts))


def _parts(value: Any) -> Iterator[str | bytes]:
    if isinstance(value, onnx.GraphProto):
        boundary = [
            [(end.name, end.type.tensor_type.elem_type) for end in ends] for ends in (value.input, value.output)
        ]
        yield repr(boundary)
        for tensor in sorted(value.initializer, key=lambda tensor: tensor.name):
            yield from parts_of([tensor.name, tensor], _parts)
        yield from parts_of([list(value.sparse_initializer), list(value.node)], _parts)
    elif isinstance(value, onnx.NodeProto):
        yield repr((value.domain, value.op_type, list(value.input), list(value.output)))
        for each in sorted(value.attribute, key=lambda attribute: attribute.name):
            yield from parts_of([each.name, each.ref_attr_name or helper.get_attribute_value(each)], _parts)
    elif isinstance(value, onnx.TensorProto):
        yield from parts_of(numpy_helper.to_array(value))
    else:
        yield value.SerializeToString() if hasattr(value, "SerializeToString") else repr(value)
