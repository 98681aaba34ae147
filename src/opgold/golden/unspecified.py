"""Results that ONNX's specification leaves open, so that no runtime can be wrong about them."""

from collections.abc import Callable, Sequence
from typing import Any

from onnx import NodeProto, TensorProto

from opgold.formats.onnx.graphs import attribute
from opgold.golden.unknown import Undetermined, Unknown
from opgold.suite.inputs import is_float


def run_if_specified(node: NodeProto, opset: int, run: Callable[..., Any], *inputs: Any, **keywords: Any) -> Any:
    """The node's results. Raises `Undetermined` if ONNX does not say what they are for these inputs."""
    if gap := _left_open(node, opset, inputs):
        raise Undetermined(Unknown(f"ONNX does not say {gap}"))
    return run(*inputs, **keywords)


def _left_open(node: NodeProto, opset: int, inputs: Sequence[Any]) -> str | None:
    if node.op_type == "Cast" and attribute(node, "to") == TensorProto.STRING and is_float(inputs[0].dtype):
        return "how a float is written as a string"
    old_resize = node.op_type == "Resize" and opset < 11
    if old_resize and attribute(node, "mode", b"nearest") == b"nearest" and (inputs[-1] < 1).any():
        return "which element is nearest when Resize shrinks, before opset 11"
    return None
