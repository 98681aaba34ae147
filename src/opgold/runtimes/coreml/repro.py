"""What Core ML's script needs. An ML Program has no file, so the script builds it."""

from typing import Any

import numpy as np

from opgold.formats.mil.options import Options
from opgold.formats.mil.program import Program, Var
from opgold.spec import NoScript, ScriptParts
from opgold.worker.job import Job, Tensors


def script_parts(job: Job, version: str) -> ScriptParts:
    """The Builder calls as lines of Python, and their weights as arrays."""
    program = Program.from_artifact(job.model)
    if program.edits:
        raise NoScript("the case edits the saved ML Program, which a script of Builder calls cannot show")

    arrays: Tensors = {}

    def source(value: Any) -> str:
        if isinstance(value, Var):
            return f"v[{value.name!r}]"
        if isinstance(value, list):
            return f"[{', '.join(map(source, value))}]"
        if not isinstance(value, (np.ndarray, np.generic)):
            return f"float({str(value)!r})" if isinstance(value, float) and not np.isfinite(value) else repr(value)
        if value.size <= 8 and value.dtype.kind in "iub":
            return f"np.{value.dtype.type.__name__}({value.tolist()})".replace("np.bool(", "np.bool_(")
        arrays[key := f"constant_{len(arrays)}"] = value
        return f"DATA[{key!r}]" + ("" if value.ndim else "[()]")

    calls = [
        f"{', '.join(source(Var(name)) for name in call.results)} = mb.{call.op}("
        + "".join(f"{name}={source(value)}, " for name, value in call.arguments.items())
        + f"name={call.results[0]!r})"
        for call in program.calls
    ]
    inputs, outputs = ([port.name for port in ports] for ports in (program.inputs, program.outputs))
    values = {"program": program, "calls": calls, "coreml": Options.of(job.options)}
    return ScriptParts(job.model, inputs, outputs, values, arrays)
