"""What Core ML's script needs. A program that opgold lowered has no file, so the script builds it."""

from typing import Any

import numpy as np

from opgold.formats.mil.options import Options
from opgold.formats.mil.program import Program, Var
from opgold.formats.mlpackage.description import chosen_function
from opgold.spec import NoScript, ScriptParts
from opgold.worker.job import Job, Tensors


def script_parts(job: Job, version: str) -> ScriptParts:
    """The Builder calls as lines of Python, and their weights as arrays."""
    if job.model.format == "mlpackage":
        return _for_package(job)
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


def _for_package(job: Job) -> ScriptParts:
    function = chosen_function(job.model)
    inputs, outputs = function.inputs, function.outputs
    if any(port.dtype == np.uint8 or port.shape == (1, "classes") for port in (*inputs, *outputs)):
        raise NoScript("the package takes an image or gives class labels, which the script does not pass")
    values = {"program": None, "coreml": Options.of(job.options), "function": job.model.meta.get("signature")}
    values["names"] = names = [[port.name for port in side] for side in (inputs, outputs)]
    if ends := job.model.meta.get("ends"):  # coremltools changes a name that is no identifier
        names = [[name for name, *_ in side] for side in ends]
    return ScriptParts(job.model, names[0], names[1], values)
