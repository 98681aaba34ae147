"""Writes a script that shows a failure with numpy and the runtime alone, and tries it out."""

import io
import itertools
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opgold.devices.worker_executor import WorkerExecutor
from opgold.engine import goldens
from opgold.engine.connections import Connection
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.files import write_atomically
from opgold.formats import find_format
from opgold.spec import NoScript, Repro, ScriptParts
from opgold.suite.case import Refusal
from opgold.suite.failure import Failure, wording
from opgold.suite.known import one_or_many
from opgold.suite.outcomes import Outcome
from opgold.suite.placement import share_taken
from opgold.suite.target import Target
from opgold.triage.repro.rendering import render, render_file
from opgold.triage.suspect import golden_of
from opgold.worker.job import Job, Tensors

NAME = "repro.py"
_CANNOT_RUN = 2  # the script's exit status
_START_SECONDS = 120.0
_Facts = Tensors  # of one tensor, by the names that they have in the script's data


@dataclass(frozen=True)
class _Part:
    """What one runtime or converter puts into the script."""

    connection: Connection
    job: Job
    repro: Repro
    parts: ScriptParts

    @classmethod
    def of(cls, connection: Connection, job: Job) -> "_Part":
        runtime = connection.target.runtime
        if (repro := runtime.spec.repro) is None:
            raise NoScript(f"{runtime.name} has no template for one")
        return cls(connection, job, repro, repro.parts(job, connection.setting.version))

    def source(self, model: str | None, takes: Sequence[str] = (), *, repeats: bool = False) -> str:
        job, facts = self.job, self.connection.setting.facts
        values = {"model": model, "variant": job.variant, "options": job.options, "facts": facts, "takes": takes}
        return render_file(self.repro.template, **values, repeats=repeats, **self.parts.values).rstrip()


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
    """The folder must already hold the case's own model. A converter's part goes before that of its runtime."""
    assert run.job
    assert run.data
    assert run.connection
    first, expected = _Part.of(run.connection, run.job), run.test.case.expected
    own = first.parts.model is run.data.model
    model_name = find_format(first.parts.model.format).file_name("model" if own else "converted")
    sources, last, made_name = [], first, None
    if run.target.runtime.spec.runs_on:
        sources, made_name = [first.source(model_name)], "made.onnx"
        if (job := run.conversion.job) and (product := run.conversion.product):
            last, made_name = _Part.of(run.runner, job), find_format(job.model.format).file_name("made")
            if last.parts.model is not product.model:
                raise NoScript(f"opgold itself converts what {run.target.runtime.label} made for {run.runner.target}")
    runs = not last.connection.target.runtime.spec.runs_on  # or the converter made nothing to run
    repeats = runs and _needs_later_runs(run, last.repro)
    if runs:
        sources.append(last.source(made_name or model_name, _shares_allowed(run, last.repro), repeats=repeats))
    own_place = len(run.data.before)
    sets = [last.job.inputs, *last.job.further][: own_place + 1 + len(run.data.after)]
    prefixes = ["" if place == own_place else f"set{place}_" for place in range(len(sets))]
    judged, parts, given = _judged(run, engine) if runs else {}, last.parts, sets[own_place]
    inputs = [name for name in parts.inputs or given if name in given] if runs else []
    outputs = list(parts.outputs if judged and parts.outputs else judged)
    arrays = {**first.parts.arrays, **parts.arrays}
    turned = parts.model.meta.get("channels_last", ())
    for (prefix, tensors), (index, name) in itertools.product(zip(prefixes, sets, strict=True), enumerate(inputs)):
        value = tensors[name]
        facts = [{"input": each} for each in value] if isinstance(value, list) else {"input": value}
        arrays |= _stored("input", f"{prefix}{index}", name, facts, name in turned)
    for index, name in enumerate(outputs):
        arrays |= _stored("expected", index, name, judged.get(name, {}), name in turned)
    source = render(
        "script.py",
        run="\n\n\n".join(sources),
        conversion=made_name and (model_name or "", made_name),
        runs=runs,
        repeats=repeats and last.job.repeat,
        prefixes=prefixes,
        runtime=run.target.runtime.name,
        inputs=inputs,
        outputs=outputs,
        sequences=any(key.endswith("_length") for key in arrays),
        timeout=run.seen.outcome == Outcome.TIMEOUT and run.job.timeout,
        refusal=[*one_or_many(expected.message)] or [""] if isinstance(expected, Refusal) else None,
    )
    data = io.BytesIO()
    np.savez_compressed(data, **arrays)
    write_atomically(folder / "data.npz", data.getvalue())
    write_atomically(folder / NAME, source)
    if model_name and not own:
        write_atomically(folder / model_name, first.parts.model.read())


def try_script(folder: Path, engine: Engine, run: Run, target: Target) -> Ending | None:
    """Run it on that target's release. None if it cannot be run there."""
    executor = engine.connect(target).executor
    if not isinstance(executor, WorkerExecutor) or target.runtime.route != run.target.runtime.route:
        return None
    chosen = target.runtime.runs_on
    if target.runtime.spec.runs_on and (target.device != "host" or (chosen and (chosen.version or chosen.python))):
        return None  # it would run beside the converter, which is not where the failure was seen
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


def _needs_later_runs(run: Run, repro: Repro) -> bool:
    """Whether one run, with its outputs read at once, might not show the failure."""
    assert run.data
    if run.data.steps and run.number:
        raise NoScript("it died in a later step, and the state that it had then is lost")
    needs = bool(run.number or run.data.before or run.data.after or (run.report and run.report.notes))
    if needs and not repro.repeats:
        raise NoScript(f"one for {run.runner.target.runtime.name} runs a model once, and this failure takes more runs")
    return needs or (repro.repeats and 0 < run.runs.failed < run.runs.made)


def _judged(run: Run, engine: Engine) -> dict[str, _Facts | list[_Facts]]:
    """For each output: what to expect, the error that opgold allows, and the ranges and rankings of close calls."""
    if (golden := golden_of(run, engine)) is None:
        return {}
    if run.test.case.tolerance.limits_accuracy and run.seen.outcome == Outcome.WRONG:
        raise NoScript("a script compares elements, and this case has limits on SQNR or top-1 agreement")
    reference, halved = goldens.reference(run.test, golden, engine.harness), run.conversion.halved

    def facts(name: str, index: int, want: Any) -> _Facts:
        found = {"expected": want.astype(np.float16) if name in halved else want}
        if _storable(name, want).dtype.kind not in "fiucb":
            return {**found, "allowed": np.zeros(want.shape)}
        allowance = reference.allowance(name, run.arithmetic, halved, index)
        return {**found, "allowed": allowance.bound, "ranges": allowance.ranges, "rankings": allowance.rankings}

    return {
        name: [facts(name, *each) for each in enumerate(want)] if isinstance(want, list) else facts(name, 0, want)
        for name, want in golden.outputs.items()
    }


def _storable(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.astype(str)
    if not isinstance(value, np.ndarray) or value.dtype.isbuiltin == 2:  # a type from outside numpy
        raise NoScript(f"numpy alone cannot hold {name!r}. Put a Cast or a Concat at that edge of the model")
    return np.array(value, order="C")


def _stored(side: str, place: int | str, name: str, facts: _Facts | list[_Facts], channels_last: bool) -> Tensors:
    """By position, and in the layout that the model's file has. A sequence is its length, and each item's facts."""
    if isinstance(facts, list):
        items = (_stored(side, f"{place}_{index}", name, each, channels_last) for index, each in enumerate(facts))
        length = {f"{side}_{place}_length": np.array(len(facts))}
        return length | {key: value for item in items for key, value in item.items()}
    arrays = {}
    for fact, value in facts.items():
        if value is not None or fact == "input":
            axis = 3 if fact == "ranges" else 1  # they have two axes in front of the output's own
            arrays[f"{fact}_{place}"] = _storable(name, np.moveaxis(value, axis, -1) if channels_last else value)
    return arrays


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
