"""Restates nodes of old opsets that onnx.reference lacks, or reads as if they were new."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from opgold.formats.onnx.graphs import subgraphs


def modernise(node: onnx.NodeProto, opset: int) -> list[onnx.NodeProto]:
    """Nodes that mean the same to the reference. The node itself is left as it is."""
    if node.domain not in ("", "ai.onnx"):
        return _with_bodies(node, opset)
    given = {attribute.name: attribute for attribute in node.attribute}

    def restated(op_type: str, inputs: list[str], **changes: object) -> onnx.NodeProto:
        made = helper.make_node(op_type, inputs, node.output, node.name, **changes)  # type: ignore[arg-type]
        made.attribute.extend(each for name, each in given.items() if name not in changes)
        return made

    if node.op_type == "Upsample" or (node.op_type == "Resize" and opset < 11):
        before, scales = [], node.input[-1]
        if "scales" in given:
            scales, values = f"{node.output[0]}/scales", np.array(given.pop("scales").floats, np.float32)
            before = [helper.make_node("Constant", [], [scales], value=numpy_helper.from_array(values))]
        settings = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return [*before, restated("Resize", [node.input[0], "", scales], **settings)]
    if node.op_type == "Scatter":
        return [restated("ScatterElements", list(node.input))]
    if node.op_type == "RoiAlign" and opset < 16:
        return [restated("RoiAlign", list(node.input), coordinate_transformation_mode="output_half_pixel")]
    if opset < 7 and "broadcast" in given and "axis" in given:
        raise NotImplementedError("broadcasting along an axis, as before opset 7")
    return _with_bodies(restated(node.op_type, list(node.input)) if node.domain else node, opset)


def _with_bodies(node: onnx.NodeProto, opset: int) -> list[onnx.NodeProto]:
    if not any(subgraphs(node)):
        return [node]
    copy = onnx.NodeProto()
    copy.CopyFrom(node)
    for body, original in zip(subgraphs(copy), subgraphs(node), strict=True):
        del body.node[:]
        body.node.extend(new for old in original.node for new in modernise(old, opset))
    return [copy]
