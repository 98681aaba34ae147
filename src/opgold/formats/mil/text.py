"""Models written directly in MIL, the language of Core ML's ML Programs."""

import ast
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from opgold.errors import BadInput, unknown_name
from opgold.formats.mil.program import Call, Port, Program, Var
from opgold.suite.inputs import materialise
from opgold.worker.job import Artifact, Tensors

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_INPUT_TYPES = ("float32", "float16", "int32")


@dataclass(frozen=True, eq=False)
class Mil:
    """Calls to coremltools' Builder, one a line: `y = mb.conv(x=x, weight=w, pad_type="same")`.

    The text is parsed, never executed. `edit` changes the spec after it is converted, for what the Builder will not
    write: `{"conv": {"pad": None}}` removes `pad` from every conv, and any other value replaces the parameter.

    The outputs are the results that no call uses, unless `outputs` names them. The oracle reads only ONNX, so the case
    needs `expected=`. An edit that finds nothing to change is an error.

    A test function can ask `opgold_target.call("inspect", model=mil.build(inputs), **options)` for the saved
    `operations` and the `breaches` of opgold's rule for convolutions, and `call("documentation", operation="conv")` for
    an operation's docstring under each opset.
    """

    text: str
    _: KW_ONLY
    constants: Mapping[str, Any] = field(default_factory=dict)
    outputs: Sequence[str] = ()  # by default, the results that no later call uses
    edit: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def build(self, inputs: Tensors) -> Artifact:
        ports = [_input_port(name, value) for name, value in inputs.items()]
        parser = _Parser(inputs, materialise(self.constants))
        calls = parser.calls(self.text)
        outputs = [self.outputs] if isinstance(self.outputs, str) else self.outputs or parser.unused
        results = [name for call in calls for name in call.results]
        for name in outputs:
            if name not in results:
                raise unknown_name("output", name, results)
        return Program(ports, calls, [Port(name, name) for name in outputs], self._edits()).to_artifact()

    def _edits(self) -> dict[str, dict[str, Any]]:
        if not all(isinstance(changes, Mapping) for changes in self.edit.values()):
            raise BadInput('edit= takes parameters by type of operation, such as {"conv": {"pad": None}}.')
        return {op: {name: _stored(value) for name, value in changes.items()} for op, changes in self.edit.items()}


def _input_port(name: str, value: Any) -> Port:
    if not isinstance(value, np.ndarray) or value.dtype.name not in _INPUT_TYPES or not value.ndim:
        raise BadInput(f"The MIL input {name!r} must be a tensor of {', '.join(_INPUT_TYPES)}, and no scalar.")
    return Port(name, name, value.dtype.name, list(value.shape))


def _stored(value: Any) -> Any:
    """As the Builder would store it, which is in 32 bits at most. An empty list is one of integers."""
    if value is None or isinstance(value, str):
        return value
    array = np.asarray(value, np.int32 if isinstance(value, list) and not value else None)
    return array.astype({"float64": "float32", "int64": "int32"}.get(array.dtype.name, array.dtype))


class _Parser:
    def __init__(self, inputs: Collection[str], constants: Tensors) -> None:
        self.known: dict[str, Any] = dict(constants)
        self.unused: list[str] = []
        for name in inputs:
            self.define(name)

    def calls(self, text: str) -> list[Call]:
        try:
            statements = ast.parse(textwrap.dedent(text).strip()).body
        except SyntaxError as error:
            raise BadInput(f"Cannot read line {error.lineno} of the MIL text: {error.msg}.") from None
        if not statements:
            raise BadInput("The MIL text is empty. Write one call a line, such as y = mb.relu(x=x).")
        return [self.call(statement) for statement in statements]

    def call(self, statement: ast.stmt) -> Call:
        match statement:
            case ast.Assign([target], ast.Call(ast.Name(op) | ast.Attribute(ast.Name("mb"), op), [], keywords)):
                arguments = {keyword.arg or "": self.argument(keyword.value) for keyword in keywords}
                results = [ast.unparse(name) for name in (target.elts if isinstance(target, ast.Tuple) else [target])]
                if not arguments.keys() & {"", "name"}:
                    for name in results:
                        self.define(name)
                    self.unused += results
                    return Call(op, arguments, results)
        raise BadInput(
            f"Cannot read {ast.unparse(statement)!r} as MIL. Write RESULT = mb.OPERATION(PARAMETER=VALUE, ...), "
            "without name=."
        )

    def argument(self, value: ast.expr) -> Any:
        if isinstance(value, ast.List | ast.Tuple):
            return [self.argument(item) for item in value.elts]
        if isinstance(value, ast.Name):
            if value.id not in self.known:
                raise unknown_name("input, constant or result", value.id, self.known)
            self.unused = [name for name in self.unused if name != value.id]
            return self.known[value.id]
        try:
            literal = ast.literal_eval(value)
        except (ValueError, TypeError):
            literal = None
        if not isinstance(literal, str | int | float):
            raise BadInput(f"{ast.unparse(value)!r} is no name, number, text or list. Give it in constants=.")
        return literal

    def define(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise BadInput(f"{name!r} is no name in MIL. Use ASCII letters, digits and underscores.")
        if name in self.known:
            raise BadInput(f"The MIL text defines {name!r} twice. Give each input, constant and result its own name.")
        self.known[name] = Var(name)
