"""Writes a failing case as a suite file, and runs it to see that it holds."""

import dataclasses
import json
import re
import textwrap
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from opgold.engine.core import Engine
from opgold.engine.judge import Expected, judge
from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.files import write_atomically
from opgold.formats import find_format
from opgold.formats.onnx.graphs import fed_inputs, read_onnx
from opgold.sources.suite_files import load_suite_file
from opgold.sources.tests import TestData
from opgold.suite.case import Refusal, Tolerance
from opgold.suite.inputs import is_float
from opgold.suite.outcomes import Verdict
from opgold.suite.target import parse_version
from opgold.triage.repro.history import known_source
from opgold.triage.repro.rendering import render
from opgold.worker.job import Tensors

NAME = "suite.py"
_MOST_INLINE_NODES = 40
_MOST_INLINE_VALUES = 1000


def write_suite_file(
    folder: Path, engine: Engine, run: Run, golden: Tensors, known: Sequence[str] = (), issue: str | None = None
) -> Path | None:
    """The folder must already hold the model and its test data. None if no suite could be made to show the failure.

    A small model is written out in the file, so that the file is all that has to be kept.
    """
    result, data, path = judge(run, Expected()), run.data, folder / NAME
    assert data
    if data.before or data.after:  # a case has one set of inputs
        return None
    version = parse_version(result.version or "")
    data_set = Path("test_data_set_0", data.model.meta.get("signature", "")).as_posix()
    forms = [_from_files(data.model.format, data.inputs, golden)]
    if data.model.format == "onnx" and (inline := _inline(data, golden)):
        forms.insert(0, inline)
    for form in forms:
        body = render(
            "suite_body.py",
            runtime=_literal(result.runtime),
            signature=data.model.meta.get("signature"),
            issue=issue and _literal(issue),
            known=known or [known_source(result, f"=={version.base_version}" if version else "")],
            **{**form, "fields": form["fields"] | _settings(run)},
        )
        public = ("Case", "Known", "ModelFile", "Onnx", "Placement", "Refusal", "Suite", "TensorSequence", "Tolerance")
        names = [name for name in public if re.search(rf"\b{name}\(", body)]
        write_atomically(
            path,
            render(
                "suite.py", result=result, data_set=_literal(data_set), names=names, body=body, files=form is forms[-1]
            ),
        )
        if _holds(path, engine, run):
            return path
    path.unlink()
    return None


def _holds(path: Path, engine: Engine, run: Run) -> bool:
    try:
        (test,) = load_suite_file(path).tests()
    except BadInput:
        return False
    return engine.result(test, run.target).verdict == Verdict.KNOWN


def _from_files(model_format: str, inputs: Tensors, golden: Tensors) -> dict[str, Any]:
    fields = {
        field: {name: _from_file(f"{side}_{index}", each) for index, (name, each) in enumerate(tensors.items())}
        for field, side, tensors in (("inputs", "input", inputs), ("expected", "output", golden))
    }
    return {
        "file": find_format(model_format).file_name(),
        "fields": {name: _mapping(each) for name, each in fields.items() if each},
    }


def _from_file(stem: str, value: Any) -> str:
    return f'TensorSequence(stored_sequence("{stem}"))' if isinstance(value, list) else f'stored("{stem}")'


def _inline(data: TestData, golden: Tensors) -> dict[str, Any] | None:
    graph = (model := read_onnx(data.model, weights=False)).graph
    items = (each if isinstance(each, list) else [each] for each in golden.values())
    tensors = [*data.inputs.values(), *chain.from_iterable(items)]
    if data.model.sidecars or model.functions or not all(isinstance(each, np.ndarray) for each in tensors):
        return None
    values = sum(each.size for each in tensors) + sum(int(np.prod(tensor.dims)) for tensor in graph.initializer)
    text = "\n".join(textwrap.dedent(onnx.printer.to_text(node)).strip() for node in graph.node)
    if len(graph.node) > _MOST_INLINE_NODES or values > _MOST_INLINE_VALUES or re.search(r'\\|"""|[^\n -~]', text):
        return None
    opsets = {each.domain.removesuffix("ai.onnx"): each.version for each in model.opset_import}
    open_inputs = [
        each
        for each in fed_inputs(graph)
        if not all(dim.HasField("dim_value") for dim in each.type.tensor_type.shape.dim)
    ]
    arguments = {
        "constants": {tensor.name: _array(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer},
        "inputs": {each.name: _type(each) for each in open_inputs},
        "outputs": {each.name: _type(each) for each in graph.output},
        "domains": {domain: str(version) for domain, version in opsets.items() if domain},
    }
    fields = {"inputs": data.inputs, "expected": golden}
    return {
        "file": None,
        "text": text,
        "arguments": {
            "opset": opsets.get("", 17),
            **{name: _mapping(each) for name, each in arguments.items() if each},
        },
        "fields": {
            field: _mapping({name: _array(value) for name, value in each.items()})
            for field, each in fields.items()
            if each
        },
    }


def _settings(run: Run) -> dict[str, str]:
    assert run.job
    case, placement = run.test.case, run.wanted_placement
    given = {
        "expected": isinstance(case.expected, Refusal) and case.expected,
        "tolerance": case.tolerance != Tolerance() and case.tolerance,
        "placement": placement and dataclasses.replace(placement, on=None, requires=None),
        "options": {**case.options, **run.job.options},
        "through": case.through,
        "all_nan": case.all_nan,
        "timeout": case.timeout or (run.seen.outcome == "timeout" and run.job.timeout),
    }
    counts = {name: str(count) for name in ("repeat", "threads") if (count := getattr(case, name)) is not None}
    return {name: _literal(value) for name, value in given.items() if value} | counts


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if not dataclasses.is_dataclass(value):
        return repr(value)
    changed = [each.name for each in dataclasses.fields(value) if getattr(value, each.name) != each.default]
    return f"{type(value).__name__}({', '.join(f'{name}={_literal(getattr(value, name))}' for name in changed)})"


def _mapping(sources: dict[str, str]) -> str:
    entries = [f"{_literal(name)}: {source}" for name, source in sources.items()]
    if len(line := "{" + ", ".join(entries) + "}") < 90 and "\n" not in line:
        return line
    return "{\n" + textwrap.indent("".join(f"{entry},\n" for entry in entries), "    ") + "}"


def _type(value: onnx.ValueInfoProto) -> str:
    """Such as "float[N,3]"."""
    if not value.HasField("type"):
        return "None"
    graph = onnx.GraphProto(name="g", input=[onnx.ValueInfoProto(name="v", type=value.type)])
    return _literal(onnx.printer.to_text(graph).partition("(")[2].partition(" v)")[0])


def _array(array: Any) -> str:
    if isinstance(array, list):
        return f"TensorSequence([{', '.join(map(_array, array))}])"
    if array.flags.fnc:
        return f"{_array(array.T)}.T"
    dtype = _literal(array.dtype.name)
    if not array.size:
        return f"np.zeros({array.shape}, {dtype})"
    if array.dtype == object:
        return f"np.array({array.tolist()!r}, {dtype})"
    values = _nested(array)
    if len(values) > 60:
        values = "\n" + textwrap.fill(
            values, 92, initial_indent=" " * 4, subsequent_indent=" " * 4, break_on_hyphens=False
        )
        return f"np.array({values},\n    {dtype},\n)"
    return f"np.array({values}, {dtype})"


def _nested(array: Any) -> str:
    if array.ndim:
        return f"[{', '.join(map(_nested, array))}]"
    if not is_float(array.dtype):
        return repr(array.item())
    # numpy prints its own floats with the fewest digits that give them back.
    return re.sub("nan|inf", r"np.\g<0>", str(array[()]) if array.dtype.kind == "f" else repr(float(array)))
