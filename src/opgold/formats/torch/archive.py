"""Reads a .pt2 file's inputs and outputs from its JSON, without PyTorch and without unpickling anything."""

import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from opgold.errors import BadInput
from opgold.formats.ports import Port
from opgold.worker.job import Artifact

_GRAPH = re.compile(r"[^/]+/models/model\.json|serialized_exported_program\.json")  # from PyTorch 2.8, and before
# By the numbers of ScalarType in PyTorch's export schema.
_DTYPES: dict[int, Any] = {1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32"}
_DTYPES |= {8: "float64", 10: "complex64", 11: "complex128", 12: "bool", 13: ml_dtypes.bfloat16, 28: "uint16"}
_CURE = "Save it with torch.export.save(torch.export.export(module, args), path)."


@dataclass(frozen=True)
class Archive:
    inputs: list[Port]
    outputs: list[Port]
    example_shapes: dict[str, list[int | None]]  # of the inputs that it was exported with
    table_sizes: dict[str, int]  # for the inputs that index an embedding
    operators: tuple[str, ...]


def read_archive(model: Artifact) -> Archive:
    label = model.path or "The module"
    try:
        with zipfile.ZipFile(model.path or io.BytesIO(model.data)) as file:
            if not (name := next(filter(_GRAPH.fullmatch, file.namelist()), None)):
                raise BadInput(f"{label} holds no exported program, only weights, TorchScript or other files. {_CURE}")
            return _archive(json.loads(file.read(name))["graph_module"], model.meta, label)
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError):
        raise BadInput(f"{label} is truncated, damaged or no .pt2 file. {_CURE}") from None


def _archive(module: dict[str, Any], meta: dict[str, Any], label: str) -> Archive:
    graph, signature = module["graph"], module["signature"]
    tensors = graph["tensor_values"]
    given = [each["user_input"]["arg"] for each in signature["input_specs"] if "user_input" in each]
    if any(kind.startswith("as_sym") for each in given for kind in each):
        raise BadInput(f"{label} takes a plain number that may vary. Export it with a tensor in that place.")
    if training := next(filter(_is_training, graph["nodes"]), None):
        raise BadInput(
            f"{label} was exported in training mode, as its {training['target'].removeprefix('torch.ops.')} shows, "
            "and converters are for inference. Call module.eval(), and export it again."
        )
    inputs = [*filter(None, map(_tensor_name, given))]
    returned = [each["user_output"]["arg"] for each in signature["output_specs"] if "user_output" in each]
    outputs = [*filter(None, map(_tensor_name, returned))]
    names = dict(zip(inputs, meta.get("inputs", inputs), strict=True))
    out_spec = module["module_call_graph"][0]["signature"]["out_spec"]
    output_names = meta.get("outputs") or _output_names(out_spec, len(outputs), inputs)
    lookups = [node["inputs"] for node in graph["nodes"] if node["target"] == "torch.ops.aten.embedding.default"]
    tables = {_tensor_name(index["arg"]): tensors[_tensor_name(table["arg"])] for table, index, *_ in lookups}
    return Archive(
        [_port(name, tensors[each]) for each, name in names.items()],
        [_port(name, tensors[each]) for each, name in zip(outputs, output_names, strict=True)],
        {name: [_example(size) for size in tensors[each]["sizes"]] for each, name in names.items()},
        {name: _example(tables[each]["sizes"][0]) or 1 for each, name in names.items() if each in tables},
        tuple(dict.fromkeys(node["target"].removeprefix("torch.ops.") for node in graph["nodes"])),
    )


def _is_training(node: dict[str, Any]) -> bool:
    """A dropout that drops, or a normalisation that has running statistics and does not use them."""
    given = {each["name"]: next(iter(each["arg"].items())) for each in node["inputs"]}
    if ("as_bool", True) not in (given.get("train"), given.get("training")):
        return False
    return bool(given.get("running_mean", ("",))[0] == "as_tensor" or given.get("p", ("", 0))[1])


def _tensor_name(argument: dict[str, Any]) -> str | None:
    return argument["as_tensor"]["name"] if "as_tensor" in argument else None


def _output_names(out_spec: str, count: int, inputs: list[str]) -> list[str]:
    """As `program.py` names those of a module."""
    _, tree = json.loads(out_spec)
    is_dict = tree["type"] in ("builtins.dict", "collections.OrderedDict")
    if is_dict and len(children := tree["children_spec"]) == count and not any(each["type"] for each in children):
        keys = [str(key) for key in json.loads(tree["context"])]
        if set(keys).isdisjoint(inputs):
            return keys
    return [f"output_{index}" for index in range(count)]


def _port(name: str, tensor: dict[str, Any]) -> Port:
    dtype = _DTYPES.get(tensor["dtype"])
    return Port(name, dtype and np.dtype(dtype), tuple(map(_size, tensor["sizes"])))


def _size(size: dict[str, Any]) -> int | str:
    if "as_int" in size:
        return int(size["as_int"])
    symbol = re.fullmatch(r"Symbol\('(\w+)'[^()]*\)", size["as_expr"]["expr_str"])
    return symbol[1] if symbol else ""


def _example(size: dict[str, Any]) -> int | None:
    hint: dict[str, int] = size if "as_int" in size else size["as_expr"]["hint"] or {}
    return hint.get("as_int")
