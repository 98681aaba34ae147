"""Writes a script that shows a failure with numpy and the runtime alone, and tries it out."""

import io
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opgold.devices.worker_executor import WorkerExecutor
from opgold.engine import goldens
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.files import write_atomically
from opgold.formats import find_format
from opgold.spec import NoScript, Repro
from opgold.suite.case import Refusal
from opgold.suite.failure import Failure, wording
from opgold.suite.known import one_or_many
from opgold.suite.outcomes import Outcome
from opgold.suite.placement import share_taken
from opgold.suite.target import Target
from opgold.triage.repro.rendering import render, render_file
from opgold.triage.suspect import golden_of
from opgold.worker.job import Artifact, Tensors

NAME = "repro.py"
_CANNOT_RUN = 2  # the script's exit status
_START_SECONDS = 120.0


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
    if (repro := runtime.spec.repro) is None:
        raise NoScript(f"{runtime.name} has no template for one")
    assert run.data
    setting, (golden, allowed, ranges, rankings) = run.setting, _judged(run, engine)
    parts = repro.parts(job, setting.version)
    own = parts.model is run.data.model
    model_name = find_format(parts.model.format).file_name("model" if own else "converted")
    inputs = [name for name in parts.inputs or job.inputs if name in job.inputs]
    outputs = list(parts.outputs if golden and parts.outputs else golden)
    arrays = {
        **parts.arrays,
        **_numbered("input", inputs, job.inputs, parts.model),
        **_numbered("expected", outputs, golden, parts.model),
        **_numbered("allowed", outputs, allowed, parts.model),
        **_numbered("rankings", outputs, rankings, parts.model),
    }
    for index, name in enumerate(outputs):
        if name in ranges:  # they have two axes in front of the output's own
            turned = name in parts.model.meta.get("channels_last", ())
            arrays[f"ranges_{index}"] = np.moveaxis(ranges[name], 3, -1) if turned else ranges[name]
    takes = _shares_allowed(run, repro)
    values = {"model": model_name, "variant": job.variant, "options": job.options, "facts": setting.facts}
    source = render(
        "script.py",
        run=render_file(repro.template, **values, takes=takes, **parts.values).rstrip(),
        runtime=runtime.name,
        inputs=inputs,
        outputs=outputs,
        timeout=run.seen.outcome == Outcome.TIMEOUT and job.timeout,
        refusal=[*one_or_many(expected.message)] or [""] if isinstance(expected, Refusal) else None,
    )
    data = io.BytesIO()
    np.savez_compressed(data, **arrays)
    write_atomically(folder / "data.npz", data.getvalue())
    write_atomically(folder / NAME, source)
    if model_name and not own:
        write_atomically(folder / model_name, parts.model.read())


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


def _judged(run: Run, engine: Engine) -> tuple[Tensors, Tensors, Tensors, Tensors]:
    """The outputs to expect, the error that opgold allows each element, and the ranges and rankings of close calls."""
    expected, allowed, ranges, rankings = {}, {}, {}, {}
    if (golden := golden_of(run, engine)) is None:
        return {}, {}, {}, {}
    reference = goldens.reference(run.test, golden, engine.harness)
    for name, want in golden.outputs.items():
        expected[name] = want.astype(np.float16) if name in run.conversion.halved else want
        allowed[name] = np.zeros(_storable(name, want).shape)
        if want.dtype.kind in "fiucb":
            allowance = reference.allowance(name, run.arithmetic, run.conversion.halved)
            allowed[name] = allowance.bound
            if allowance.ranges is not None:
                ranges[name] = allowance.ranges
            if allowance.rankings is not None:
                rankings[name] = allowance.rankings
    return expected, allowed, ranges, rankings


def _storable(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.astype(str)
    if not isinstance(value, np.ndarray) or value.dtype.isbuiltin == 2:  # a type from outside numpy
        raise NoScript(f"numpy alone cannot hold {name!r}. Put a Cast or a Concat at that edge of the model")
    return np.array(value, order="C")


def _numbered(side: str, order: Sequence[str], tensors: Tensors, model: Artifact) -> Tensors:
    """By position, and in the layout that the model's file has. An output that is not checked leaves a gap."""
    last = model.meta.get("channels_last", ())
    return {
        f"{side}_{index}": _storable(name, np.moveaxis(tensors[name], 1, -1) if name in last else tensors[name])
        for index, name in enumerate(order)
        if name in tensors
    }


def _shares_allowed(run: Run, repro: Repro) -> tuple[str, ...]:
    """How much of the model the accelerator may take, if the failure is one of placement."""
    result, setting = run.seen, run.setting
    if result.outcome != Outcome.MISPLACED:
        return ()
    if not repro.checks_placement:
        raise NoScript(f"one for {setting.runtime} cannot check placement")
    wanted = run.wanted_placement
    if wanted and run.placement and wanted.takes in ("any", share_taken(run.placement)):
        raise NoScript("a script can check only whether an accelerator took all, some or none of a model")
    return (wanted.takes,) if wanted else ("all", "some")
