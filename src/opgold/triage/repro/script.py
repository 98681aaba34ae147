"""Writes a script that shows a failure with numpy and the runtime alone, and tries it out."""

import io
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import TemplateNotFound

from opgold.devices.worker_executor import WorkerExecutor
from opgold.engine import goldens
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.files import write_atomically
from opgold.formats.lite.file import LiteFile
from opgold.formats.mil.options import Options
from opgold.formats.mil.program import Program, Var
from opgold.runtimes.litert.circle_as_tflite import as_tflite
from opgold.runtimes.onnxruntime.settings import session_settings
from opgold.suite.case import Refusal
from opgold.suite.failure import Failure, wording
from opgold.suite.known import one_or_many
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target
from opgold.triage.repro.rendering import render
from opgold.triage.suspect import golden_of
from opgold.worker.job import Artifact, Job, Tensors

NAME = "repro.py"
_CANNOT_RUN = 2  # the script's exit status
_START_SECONDS = 120.0


class NoScript(Exception):
    """Says why a script cannot show this failure."""


@dataclass(frozen=True)
class Ending:
    status: int
    output: str

    def shows(self, run: Run) -> bool:
        """Whether the script failed as the run did, and not for some reason of its own."""
        result = run.seen
        signs = {
            Outcome.WRONG: "WRONG:" in self.output,
            Outcome.MISPLACED: "MISPLACED:" in self.output,
            Outcome.TIMEOUT: "Timeout (" in self.output,
            Outcome.CRASH: self.status < 0 or "died with" in self.output or result.signal == f"exit {self.status}",
            Outcome.REFUSED: Failure.seen_in(result).reason[-30:] in wording(self.output),
        }
        return self.status != 0 and signs[result.outcome]


def write_script(folder: Path, engine: Engine, run: Run) -> None:
    """The folder must already hold the case's own model."""
    job, runtime, expected = run.job, run.target.runtime, run.test.case.expected
    assert job
    assert run.data
    inputs, (golden, allowed) = dict(job.inputs), _judged(run, engine)
    model = job.model
    if (runtime.name, model.format) == ("litert", "circle"):
        model = Artifact("tflite", as_tflite(LiteFile(model)), meta=model.meta)
    own = model is run.data.model
    values: dict[str, Any] = {"model": f"{'model' if own else 'converted'}.{model.format}"}
    arrays: Tensors = {}
    if model.format in ("tflite", "circle") and (run.seen.stage != "load" or not own):
        file = LiteFile(model)
        inputs = _in_layout(inputs, [port.name for port in file.inputs], model)
        golden, allowed = (_in_layout(each, [port.name for port in file.outputs], model) for each in (golden, allowed))
        values["ports"] = [(port.shape, port.dtype) for port in file.outputs]
    elif model.format == "mil":
        values |= _ml_program(job, arrays)
        inputs = _in_layout(inputs, [port.name for port in values["program"].inputs], model)
        order = [port.name for port in values["program"].outputs]
        golden, allowed = (_in_layout(each, order, model) for each in (golden, allowed))
    if runtime.name == "onnxruntime":
        values["settings"] = session_settings(job.variant, job.options, run.setting.version)
    for side, tensors in (("input", inputs), ("expected", golden), ("allowed", allowed)):
        arrays |= {f"{side}_{index}": _storable(name, value) for index, (name, value) in enumerate(tensors.items())}
    try:
        source = render(
            "script.py",
            **{"ports": [], **values},
            runtime=runtime.name,
            variant=job.variant,
            options=job.options,
            facts=run.setting.facts,
            inputs=list(inputs),
            outputs=list(golden),
            takes=_shares_allowed(run),
            timeout=run.seen.outcome == Outcome.TIMEOUT and job.timeout,
            refusal=[*one_or_many(expected.message)] or [""] if isinstance(expected, Refusal) else None,
        )
    except TemplateNotFound:
        raise NoScript(f"opgold has no script for {runtime.name}") from None
    data = io.BytesIO()
    np.savez_compressed(data, **arrays)
    write_atomically(folder / "data.npz", data.getvalue())
    write_atomically(folder / NAME, source)
    if not own and model.format != "mil":
        write_atomically(folder / values["model"], model.read())


def try_script(folder: Path, engine: Engine, run: Run, target: Target) -> Ending | None:
    """Run it on that target's release. None if it cannot be run there."""
    executor = engine.connect(target).executor
    if not isinstance(executor, WorkerExecutor) or target.runtime.label != run.target.runtime.label:
        return None
    assert run.job
    try:
        done = subprocess.run(
            [*executor.interpreter(), NAME],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=_START_SECONDS + 2 * run.job.timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Ending(1, "It did not end.")
    return None if done.returncode == _CANNOT_RUN else Ending(done.returncode, done.stdout)


def _judged(run: Run, engine: Engine) -> tuple[Tensors, Tensors]:
    """The outputs to expect, and the error that opgold allows each element."""
    expected, allowed = {}, {}
    if (golden := golden_of(run, engine)) is None:
        return {}, {}
    reference = goldens.reference(run.test, golden, engine.harness)
    for name, want in golden.outputs.items():
        expected[name] = want.astype(np.float16) if name in run.conversion.halved else want
        allowed[name] = np.zeros(_storable(name, want).shape)
        if want.dtype.kind in "fiuc":
            allowed[name] = reference.allowance(name, run.arithmetic, run.conversion.halved).bound
    return expected, allowed


def _storable(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.astype(str)
    if not isinstance(value, np.ndarray) or value.dtype.isbuiltin == 2:  # a type from outside numpy
        raise NoScript(f"numpy alone cannot hold {name!r}. Put a Cast or a Concat at that edge of the model")
    return np.array(value, order="C")


def _in_layout(tensors: Tensors, order: list[str], model: Artifact) -> Tensors:
    last = model.meta.get("channels_last", ())
    return {name: np.moveaxis(tensors[name], 1, -1) if name in last else tensors[name] for name in order if tensors}


def _shares_allowed(run: Run) -> tuple[str, ...]:
    """How much of the model the accelerator may take, if the failure is one of placement."""
    result, setting = run.seen, run.setting
    if result.outcome != Outcome.MISPLACED:
        return ()
    if setting.runtime not in ("onnxruntime", "litert") or " of the model" not in result.message:
        raise NoScript("a script can check only whether ONNX Runtime or XNNPACK took all, some or none of a model")
    wanted = run.wanted_placement
    return (wanted.takes,) if wanted else ("all", "some")


def _ml_program(job: Job, arrays: Tensors) -> dict[str, Any]:
    """The Builder calls as lines of Python. Their weights go into `arrays`."""
    program = Program.from_artifact(job.model)
    if program.edits:
        raise NoScript("the case edits the saved ML Program, which a script of Builder calls cannot show")

    def source(value: Any) -> str:
        if isinstance(value, Var):
            return f"v[{value.name!r}]"
        if isinstance(value, list):
            return f"[{', '.join(map(source, value))}]"
        if not isinstance(value, np.ndarray | np.generic):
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
    return {"program": program, "calls": calls, "coreml": Options.of(job.options)}
