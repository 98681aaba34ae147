"""Runs both models on every sample, and makes one run of it all for the judge."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from opgold.accuracy import causes
from opgold.accuracy.layers import Layers, NoLayers
from opgold.accuracy.pointer import swapped
from opgold.accuracy.request import Request, bytes_on_disk
from opgold.accuracy.runner import Runner
from opgold.accuracy.samples import Sample
from opgold.engine import budgets, goldens
from opgold.engine.core import Engine
from opgold.engine.results import Result
from opgold.engine.run import Run
from opgold.engine.timing import NotTimed
from opgold.errors import BadInput, OpgoldError
from opgold.formats import find_format
from opgold.formats.matching import Matching, match
from opgold.golden.compare import all_nan_outputs
from opgold.golden.fidelity import Fidelity, in_words
from opgold.golden.floors import Floors
from opgold.golden.reference import Findings, Golden
from opgold.golden.unknown import Unknown, why_unchecked
from opgold.suite.mismatch import Cause, Kind
from opgold.suite.outcomes import Observation, Outcome
from opgold.suite.target import Runtime, Target
from opgold.worker.job import Tensors

Progress = Callable[[str], None]  # told what comes next, once for each sample and then once more

_LAYERED = 16  # samples, and the worst one besides. Each costs several times what its outputs alone do.
_DISAGREE_DB, _DROWNED_DB = 3.0, 10.0  # twice the noise, and ten times
_ROUNDING_DB = 80.0  # above it, a difference between two runs is float32's own
_TIMING_SECONDS = 2.0


class _Stopped(Exception):
    """The shipped model did not get through a sample."""

    def __init__(self, run: Run) -> None:
        self.run = run


def measure(engine: Engine, request: Request, progress: Progress = lambda _: None) -> Result:
    with TemporaryDirectory(prefix="opgold-") as scratch, Runner(engine, request.test, request.target) as runner:
        study = _Study(request, runner, Path(scratch))
        try:
            for index, sample in enumerate(request.samples.each):
                progress(f"Measuring {sample.name}")
                study.add(sample, layered=index < _LAYERED)
            progress("Finishing")
            study.add_worst_layers()
            run = study.finished()
        except _Stopped as stop:
            run = stop.run
    return engine.judge(run)


class _Study:
    def __init__(self, request: Request, runner: Runner, scratch: Path) -> None:
        self._request, self._runner = request, runner
        tolerance = request.test.case.tolerance
        self._all = Floors(tolerance)
        self._untouched, self._exposed = Fidelity(tolerance), Fidelity(tolerance)  # of the samples that have layers
        self._layered: list[str] = []
        self._unknown: dict[str, Unknown] = {}
        self._notes = [*request.samples.notes, *filter(None, [swapped(request.original, request.shipped)])]
        self._first: tuple[Run, Tensors, Golden] | None = None
        self._matching = self._matched()
        self._layers: Layers | None = None
        self._may_layer = request.layers
        if request.layers:
            self._begin_layers(scratch)

    def add(self, sample: Sample, *, layered: bool, counts: bool = True) -> None:
        inputs, runner = sample.read(), self._runner
        layers = self._layers if layered and self._may_layer else None
        feed, original = self._matching.feed(inputs), self._request.original
        reads = find_format(original.format).oracle_reads
        answer = runner.ask_oracle(layers.original_exposed if layers else original, inputs) if reads else None
        run = runner.run(self._request.shipped, feed)
        if not run.ok:
            self._doubt(inputs, run)
            raise _Stopped(replace(run, test=replace(run.test, data_set=sample.name), notes=tuple(self._notes)))
        exposed = layers and runner.run(layers.shipped_exposed, feed)
        golden = self._golden(answer.result() if answer else None, inputs, sample)
        outputs = self._matching.restore(run.outputs)
        self._first = self._first or (run, inputs, golden)
        if counts:
            self._all.add(outputs, golden.outputs, sample.name)
        if layers and answer and exposed:
            try:
                if not exposed.ok:
                    raise NoLayers(f"with its layers exposed, the model is {exposed.seen}")
                self._layered.append(sample.name)
                self._untouched.add(outputs, golden.outputs)
                self._exposed.add(self._matching.restore(exposed.outputs), golden.outputs)
                layers.add(inputs, feed, answer.result(), exposed.outputs, _kernels(run))
            except NoLayers as reason:
                self._give_up_layers(reason)
        runner.engine.forget()

    def add_worst_layers(self) -> None:
        """A fault that only one sample brings out must not be missed for coming late."""
        worst = self._all.worst
        if self._layers and self._may_layer and worst and worst[1] not in self._layered:
            self.add(
                next(each for each in self._request.samples.each if each.name == worst[1]), layered=True, counts=False
            )

    def finished(self) -> Run:
        assert self._first
        request, (run, inputs, golden), found = self._request, self._first, Findings.of(self._all)
        if found.unchecked:
            raise BadInput(" ".join(found.unchecked))
        if self._all.is_blank:
            raise BadInput(
                "On every sample the original's outputs are empty, zero or not finite, so there is nothing to measure. "
                "Give --inputs on which it finds something."
            )
        record = {
            "original": request.original_name,
            "generated": request.samples.generated,
            "original_bytes": bytes_on_disk(request.original),
            "shipped_bytes": bytes_on_disk(request.shipped),
            **self._all.record(),
            **self._layer_record(),
        }
        mismatches = tuple(replace(each, cause=Cause.EITHER) for each in found.mismatches)
        seen = Observation(Outcome.OK, "compare")
        if mismatches:
            seen = Observation(Outcome.WRONG, "compare", "; ".join(map(str, mismatches)), mismatches=mismatches)
        elif reason := self._why_unchecked(run, golden):
            seen = Observation(Outcome.UNAVAILABLE, "compare", reason)
        notes = (*self._notes, *self._all.warnings(), *self._matching.notes, *filter(None, [golden.note]))
        run = replace(run, seen=seen, golden=golden, max_error=found.max_error, accuracy=record, notes=notes)
        return self._timed(run, inputs) if request.timed else run

    def _matched(self) -> Matching:
        request = self._request
        return match(request.original, request.shipped, request.told, request.samples.each[0].read())

    def _begin_layers(self, scratch: Path) -> None:
        original, shipped, links = self._request.original, self._request.shipped, self._matching.inputs
        try:
            if {original.format, shipped.format} != {"onnx"}:
                raise NoLayers("they are lined up only between two ONNX models")
            names = {link.original.name: link.shipped.name for link in links}
            self._layers = Layers(original, shipped, names, self._runner, scratch)
        except NoLayers as reason:
            self._give_up_layers(reason)

    def _give_up_layers(self, reason: NoLayers) -> None:
        self._may_layer = False
        self._notes.append(f"The layers were not measured: {str(reason).rstrip('.')}.")

    def _golden(self, answer: Tensors | None, inputs: Tensors, sample: Sample) -> Golden:
        request = self._request
        if answer is None:
            golden = goldens.find(self._runner.test_of(request.original, inputs), self._runner.engine.harness)
            assert golden
        else:
            own = {name: answer[name] for name in request.output_names}
            unknown = {name: why for name, why in own.items() if isinstance(why, Unknown)}
            golden = Golden({name: own[name] for name in own if name not in unknown}, "oracle", unknown=unknown)
        if names := all_nan_outputs(golden.outputs):
            raise BadInput(f"On {sample.name} the original's {names[0]!r} is all NaN. Give inputs that it can handle.")
        self._unknown |= golden.unknown
        return golden

    def _doubt(self, inputs: Tensors, run: Run) -> None:
        """Raises if the original cannot take the generated inputs either."""
        if (run.seen.outcome, run.seen.stage) == (Outcome.REFUSED, "run") and self._request.samples.generated:
            test = self._runner.test_of(self._request.original, inputs)
            generated = test.with_data(replace(test.read(), generated=True))
            goldens.doubt_inputs(generated, run.seen.message, self._runner.engine.harness)

    def _why_unchecked(self, run: Run, golden: Golden) -> str | None:
        if self._unknown and not golden.outputs:
            return f"It ran, but nothing could be measured. {why_unchecked(self._unknown)}"
        if self._unknown:
            return f"It is within its limits as far as it could be checked. {why_unchecked(self._unknown)}"
        if not golden.outputs:
            return "It ran, but --ignore-output leaves no output."
        if self._request.is_one_model and golden.made_by == (run.target.runtime.label, run.setting.version):
            return f"It ran, but the golden is {run.where}'s own answer."
        return None

    def _layer_record(self) -> dict[str, Any]:
        if not (self._layers and (rows := self._layers.rows())):
            return {"layers": [], "culprit": None}
        # No layer explains an output that is missing, or has another shape.
        failed = {each.output: each.kind not in (Kind.NAME, Kind.DTYPE, Kind.SHAPE) for each in self._all.mismatches()}
        outputs = [name for name in failed if failed[name]] if failed else self._request.output_names
        recorded = self._all.record()["outputs"]
        limit = max((recorded[name]["limits"].get("sqnr_db", 0) for name in outputs if failed), default=-math.inf)
        blame, disagreements = self._layers.blame(outputs, limit), self._disagreements()
        for name, untouched, exposed in disagreements:
            figures = f"{in_words('sqnr_db', untouched)} untouched, and {in_words('sqnr_db', exposed)}"
            self._notes.append(
                f"Exposing the layers blocks fusions, and the two runs disagree: {name} is {figures} with them "
                "exposed. The outputs' figures are the untouched model's, and the layers' may not explain them."
            )
        drowned = any(exposed - untouched > _DROWNED_DB for _, untouched, exposed in disagreements)
        if drowned and blame.get("cause") != causes.Cause.SATURATED:  # which only the fused kernel does
            self._notes.append("No layer is blamed, as a fusion is the likely cause. `opgold blame` looks for one.")
            blame = {}
        elif blame.get("cause") == causes.Cause.OVERFLOW and not self._all.mismatches():
            self._notes.append(
                f"Warning: alone, {blame['culprit']} overflows float16. This runtime may hide that by computing in "
                "float32, and a GPU or an NPU would not."
            )
        elif blame and failed:
            self._notes += _unexplained(rows, blame["culprit"], {name: recorded[name]["sqnr_db"] for name in outputs})
        agrees = {"layer_samples": len(self._layered), "exposed_agrees": not disagreements}
        return {**agrees, "layers": rows, "culprit": None, **blame}

    def _disagreements(self) -> list[tuple[str, float, float]]:
        untouched, exposed = (each.record()["outputs"] for each in (self._untouched, self._exposed))
        pairs = ((name, untouched[name]["sqnr_db"], exposed[name]["sqnr_db"]) for name in untouched)
        return [
            (name, one, other)
            for name, one, other in pairs
            if None not in (one, other) and abs(one - other) > _DISAGREE_DB and min(one, other) < _ROUNDING_DB
        ]

    def _timed(self, run: Run, inputs: Tensors) -> Run:
        """Against the original on the same target, or on its usual runtime if that is what the two differ in."""
        request, target = self._request, run.target
        if request.is_one_model or request.original.format not in target.runtime.spec.formats:
            usual = Runtime.parse(find_format(request.original.format).usual_runtime)
            target = Target(usual.in_build_of(target.runtime), target.device)
        try:
            budgets.side_of(run)
            if request.is_one_model and target.runtime.label == run.target.runtime.label:
                raise NotTimed("the two are one model on one runtime")
            if not (baseline := self._runner.run(request.original, inputs, target)).ok:
                raise NotTimed(f"the original is {baseline.seen}")
            measurement = budgets.time_run(run, baseline, [1.0], _TIMING_SECONDS, self._runner.engine.harness)
        except (NotTimed, OpgoldError) as reason:
            return replace(run, timing=(NotTimed(str(reason)).record(),))
        return replace(run, timing=(measurement.record(f"{request.original_name} on {baseline.where}", None),))


def _unexplained(rows: list[dict[str, Any]], culprit: str, outputs: dict[str, float | None]) -> list[str]:
    alone = max(row["alone_sqnr_db"] or 0 for row in rows if row["name"] == culprit)
    noise = np.maximum.accumulate([10 ** (-row["sqnr_db"] / 10) for row in rows])
    steepest = rows[int(np.diff(noise, prepend=0).argmax())]["name"]
    return [
        f"{name} is {in_words('sqnr_db', db)}, far worse than any layer alone. Errors add up or grow on the way, so "
        f"the cure may not be enough. The error so far grows most at {steepest}."
        for name, db in outputs.items()
        if db is not None and alone - db > _DROWNED_DB
    ]


def _kernels(run: Run) -> causes.Kernels:
    setting = run.setting
    own_kernels = run.target.runtime.label in ("onnxruntime", "onnxruntime:unoptimised")
    saturate = own_kernels and setting.arch == "x86_64" and not setting.facts.get("vnni")
    return causes.Kernels(halve=run.arithmetic.precision == "float16", saturate=saturate)
