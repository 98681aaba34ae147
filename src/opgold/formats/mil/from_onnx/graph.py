"""Walks an ONNX graph at the shapes of the given inputs, and collects the Builder calls of its nodes."""

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from opgold.errors import Unconvertible
from opgold.formats.mil.from_onnx import arithmetic, layout, linear, windows
from opgold.formats.mil.from_onnx.node import FLOATS, Calls, Lowering, Node, Tensor, refusal
from opgold.formats.mil.program import Port, Program, Var
from opgold.formats.onnx.graphs import sorted_nodes
from opgold.formats.onnx.reading import operator_of, opset_of
from opgold.worker.job import Tensors

LOWERINGS: dict[str, Lowering] = arithmetic.LOWERINGS | layout.LOWERINGS | linear.LOWERINGS | windows.LOWERINGS


def lower(model: onnx.ModelProto, inputs: Tensors, deployment_target: str) -> Program:
    graph = _Graph(model, deployment_target)
    for initializer in model.graph.initializer:
        graph.tensors[initializer.name] = Tensor.of(numpy_helper.to_array(initializer))
    fed = [graph.add_input(given.name, inputs[given.name]) for given in model.graph.input if given.name in inputs]
    if not fed:
        raise Unconvertible("Cannot lower a model without inputs to MIL: Core ML needs at least one.")
    for node in sorted_nodes(model.graph):
        graph.add_node(node)
    outputs = [graph.add_output(output.name) for output in model.graph.output]
    return Program(fed, list(graph.calls), outputs)


class _Graph:
    def __init__(self, model: onnx.ModelProto, deployment_target: str) -> None:
        self.opset = opset_of(model, "MIL")
        self.deployment_target = deployment_target
        self.tensors: dict[str, Tensor] = {}
        self.calls = Calls()
        self.ports: set[str] = set()

    def add_input(self, name: str, value: object) -> Port:
        if not isinstance(value, np.ndarray) or value.dtype.name not in (*FLOATS, "int32") or not value.size:
            kind = f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else "no tensor"
            raise Unconvertible(
                f"Cannot lower the input {name!r} to MIL: it is {kind}, "
                "and Core ML takes float32, float16 and int32 tensors that are not empty."
            )
        var = Var(f"input_{len(self.ports)}")
        self.ports.add(var.name)
        self.tensors[name] = Tensor(var if value.ndim else self.calls.add("squeeze", x=var), value.shape, value.dtype)
        return Port(name, var.name, value.dtype.name, list(value.shape))

    def add_node(self, proto: onnx.NodeProto) -> None:
        if operator_of(proto) not in LOWERINGS:
            raise refusal(proto, "opgold has no lowering for this operator")
        if not onnx.defs.has(proto.op_type, self.opset):
            raise refusal(proto, f"opset {self.opset} has no such operator")
        inputs = [self.tensor(name) if name else None for name in proto.input]
        node = Node(proto, onnx.defs.get_schema(proto.op_type, self.opset), inputs, self.calls, self.deployment_target)
        self.infer_result(node)
        result = LOWERINGS[proto.op_type](node)
        node.check_all_was_read()
        self.tensors[proto.output[0]] = Tensor(result, node.shape, node.dtype)

    def infer_result(self, node: Node) -> None:
        """Node by node, so that no weight is copied and each node sees the shapes that were really lowered."""
        given = {name: self.tensors[name] for name in node.proto.input if name}
        types = {
            name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(tensor.dtype), tensor.shape)
            for name, tensor in given.items()
        }
        shapes_and_axes = {
            name: numpy_helper.from_array(tensor.constant)
            for name, tensor in given.items()
            if tensor.constant is not None and tensor.dtype.kind == "i"
        }
        opsets = [helper.make_opsetid("", self.opset)]
        try:
            inferred = shape_inference.infer_node_outputs(node.schema, node.proto, types, shapes_and_axes, None, opsets)
        except (onnx.checker.ValidationError, shape_inference.InferenceError) as error:
            raise node.refuse(f"it is not valid ONNX ({str(error).strip()})") from error
        result = inferred.get(node.proto.output[0], onnx.TypeProto()).tensor_type
        if not result.HasField("shape") or not all(size.HasField("dim_value") for size in result.shape.dim):
            computed = [name for name, tensor in given.items() if tensor.constant is None and tensor.dtype.kind == "i"]
            raise node.refuse(f"its shape depends on {computed or 'values'}, and must be known at compile time")
        node.shape = tuple(size.dim_value for size in result.shape.dim)
        node.dtype = helper.tensor_dtype_to_np_dtype(result.elem_type)

    def add_output(self, name: str) -> Port:
        tensor = self.tensor(name)
        if tensor.dtype.name not in (*FLOATS, "int32") and tensor.constant is not None:
            raise Unconvertible(f"Cannot lower the output {name!r} to MIL: it is a constant of {tensor.dtype}.")
        var = tensor.operand
        if not tensor.shape:
            var = self.calls.add("expand_dims", x=var, axes=[0])
        elif not isinstance(var, Var) or var.name in self.ports:  # each output needs an operation of its own
            var = self.calls.add("identity", x=var)
        self.ports.add(var.name)
        return Port(name, var.name, tensor.dtype.name, list(tensor.shape))

    def tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise Unconvertible(f"Cannot lower this model to MIL: no input, dense initializer or node gives {name!r}.")
        return self.tensors[name]
