"""Models written in ONNX's text syntax, or made by a function."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from difflib import get_close_matches
from typing import Any

import onnx
from onnx import helper, numpy_helper

from opgold.errors import BadInput
from opgold.formats.onnx.graphs import new_model, onnx_artifact, subgraphs
from opgold.formats.onnx.schemas import check_nodes
from opgold.suite.case import Model
from opgold.suite.inputs import materialise
from opgold.worker.job import Artifact, Tensors


@dataclass(frozen=True, eq=False)
class Onnx:
    """A model written as nodes in ONNX's text syntax.

    Its inputs take their types from the case's inputs. Its outputs are the values that no node uses, with inferred
    types, unless `outputs` names them. `inputs` and `outputs` give types as text, such as `{"x": "float[N,3]"}`.

    `#` starts a comment. Give float16 and 4-bit values through `constants`, since the text syntax reads them as bit
    patterns. The nodes must fit ONNX's schemas, unless the case expects a `Refusal`; one that is `known`, `contested`
    or run with `check=False` is checked only for misspelt attributes.
    """

    text: str
    _: KW_ONLY
    opset: int = 17
    constants: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    outputs: Mapping[str, str | None] = field(default_factory=dict)
    domains: Mapping[str, int] = field(default_factory=dict)

    @staticmethod
    def made_by(make: Callable[[], onnx.ModelProto]) -> Model:
        """A model that a function returns when the case runs. It must give the same bits on every machine."""
        return _Made(make)

    def check_nodes(self, *, spelling_only: bool = False) -> None:
        """Not public. It is apart from `build`, since only the case knows whether its model is meant to be valid."""
        check_nodes(self._graph(), self.opset, spelling_only=spelling_only)

    def _graph(self) -> onnx.GraphProto:
        return _parse(f"case () => () {{{self.text}\n}}")  # the text may end in a comment

    def build(self, inputs: Tensors) -> Artifact:
        graph = self._graph()
        graph.initializer.extend(
            numpy_helper.from_array(array, name) for name, array in materialise(self.constants).items()
        )
        for name in self.inputs.keys() - inputs.keys():
            raise BadInput(f"The model declares the input {name!r}, but the case's inputs= has no such tensor.")
        for name, array in inputs.items():
            if not hasattr(array, "dtype"):
                raise BadInput(f"Onnx(...) takes only tensors, and the input {name!r} is not one. Give an array.")
            from_array = helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            graph.input.append(_declared(name, self.inputs[name]) if name in self.inputs else from_array)
        used = _check_names(graph, set())
        unused = [name for node in graph.node for name in node.output if name and name not in used]
        outputs = self.outputs or dict.fromkeys(unused)
        if not outputs:
            raise BadInput("The model has no node, so it has no output. Write one, such as `y = Relu(x)`.")
        graph.output.extend(_declared(name, declared) for name, declared in outputs.items())
        model = new_model(graph, self.opset, self.domains)
        if not all(outputs.values()):
            _infer_outputs(model)
        return onnx_artifact(model)


@dataclass(frozen=True)
class _Made:
    make: Callable[[], onnx.ModelProto]

    def build(self, inputs: Tensors) -> Artifact:
        return onnx_artifact(self.make())


def _parse(text: str) -> onnx.GraphProto:
    try:
        return onnx.parser.parse_graph(text)
    except onnx.parser.ParseError as error:
        detail = error.args[0].decode() if isinstance(error.args[0], bytes) else str(error)
        raise BadInput(f"The model's text is not valid ONNX syntax: {' '.join(detail.split())}") from error


def _declared(name: str, declared: str | None) -> onnx.ValueInfoProto:
    value = onnx.ValueInfoProto(name=name)
    if declared:
        value.type.CopyFrom(_parse(f"g ({declared} value) => () {{}}").input[0].type)
    return value


def _check_names(graph: onnx.GraphProto, outer: set[str]) -> set[str]:
    """The names that the graph reads. A typing mistake must not end up as a runtime's refusal."""
    defined = {"", *outer, *(value.name for value in graph.input), *(tensor.name for tensor in graph.initializer)}
    used: set[str] = set()
    for node in graph.node:
        if not node.domain and not onnx.defs.has(node.op_type):
            names = {schema.name.lower(): schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
            hint = "".join(
                f" Did you mean {names[near]!r}?" for near in get_close_matches(node.op_type.lower(), names, 1)
            )
            raise BadInput(f"ONNX has no operator {node.op_type!r}.{hint} Check its spelling, or give its domain.")
        for name in set(node.input) - defined:
            raise BadInput(f"{node.op_type} reads {name!r}, which is no input, constant or earlier result.")
        used.update(node.input, *(_check_names(subgraph, defined) for subgraph in subgraphs(node)))
        defined.update(node.output)
    return used


def _infer_outputs(model: onnx.ModelProto) -> None:
    inferred = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type for value in (*inferred.output, *inferred.value_info) if value.type.ByteSize()}
    for output in model.graph.output:
        if output.HasField("type"):
            continue
        if output.name not in types:
            raise BadInput(
                f"The type of {output.name!r} cannot be inferred. Check the operators' inputs, "
                f'or state it, as in outputs={{"{output.name}": "float[2,3]"}}.'
            )
        output.type.CopyFrom(types[output.name])
