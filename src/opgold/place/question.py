"""Puts one model to accelerators: as it is, and then with each cure that can be tried."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from pathlib import Path
from typing import Any

from opgold.engine import jobs
from opgold.engine.cache import Memo
from opgold.engine.core import Engine
from opgold.engine.judge import Expected
from opgold.engine.predictions import host_for, on_cpu
from opgold.engine.results import Result
from opgold.engine.run import Failed, Run
from opgold.errors import OpgoldError
from opgold.formats.generated_inputs import Sizes
from opgold.place.gate import Gate, share
from opgold.place.models import trial_sizes, with_sizes
from opgold.place.targets import Accelerator
from opgold.runtimes.onnxruntime import cures
from opgold.runtimes.onnxruntime.cures import Left
from opgold.runtimes.onnxruntime.prediction.graph import Node
from opgold.runtimes.onnxruntime.prediction.predict import NO_FALLBACK, graph_of
from opgold.runtimes.onnxruntime.settings import provider_options
from opgold.sources.tests import Test
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Case
from opgold.suite.outcomes import Observation, Outcome
from opgold.suite.placement import describe_share, partitions_of
from opgold.suite.target import DEFAULT_RUNTIME, Runtime
from opgold.worker.job import Artifact, Job, Report

FIX_SIZES = "fix its sizes"
_COPY = re.compile(r"(?<=Load model from ).*?(?= failed)")  # the runtime names the copy that it was given


@dataclass(frozen=True)
class _Change:
    """A cure that can be tried."""

    words: str
    flags: tuple[str, ...]
    sizes: Sizes | None = None
    provider_option: tuple[str, str] | None = None


class Question:
    def __init__(self, test: Test, options: UserOptions, gate: Gate, engine: Engine, scratch: Path) -> None:
        self._source, self._options, self._gate = test, options, gate
        self._engine, self._harness, self._scratch = engine, engine.harness, scratch
        # Nothing of its suite goes with it, so that no answer can count for or against an upstream report.
        self._test = Test(test.id, Case(test.case.name, test.case.model, timeout=test.case.timeout), test.read)
        self._memo: Memo = self._harness.cache.memo(self._test)

    def put_to(self, accelerator: Accelerator) -> Result:
        run = self._ask(accelerator)
        found = list(self._cures(accelerator, run)) if is_answer(run.seen.outcome, run.placement) else []
        if run.ok and run.placement and (fault := self._gate.fault(run.placement)):
            run = replace(run, seen=Observation(Outcome.MISPLACED, "place", fault))
        result = self._engine.judge(run, Expected())
        runtime = accelerator.target.runtime
        build = replace(runtime, chosen_variant=runtime.variant if runtime.spec.devices else None)
        flags = [f"--runtime={build}"] if runtime.version or runtime.python else []
        rerun = ["opgold", "place", self._test.id, f"--on={accelerator.name}", *flags, *self._options.flags]
        details = result.details | ({"cures": found} if found else {})
        return replace(result, details=details, rerun=shlex.join([*rerun, *self._gate.flags]))

    def _ask(self, accelerator: Accelerator, changes: tuple[_Change, ...] = ()) -> Run:
        target, predicted = accelerator.target, accelerator.predicted
        run = Run(self._test, target, placement_only=True, predicted=predicted)
        try:
            connection = self._engine.connect(on_cpu(target.runtime) if predicted else target)
            job = self._job(target.runtime, changes)
            run = replace(run, connection=connection, job=job)
            report = self._predict(job, target.runtime) if predicted else jobs.run(job, connection, self._harness)
            run = replace(run, report=report)
            if report.status != "ok":
                raise Failed(report)
            if report.placement and not predicted and partitions_of(report.placement) is None:
                self._count_stretches(report.placement, job, target.runtime)
        except Exception as error:
            run = run.ended_by(error, "load")
            return replace(run, seen=replace(run.seen, message=_COPY.sub(lambda _: self._test.id, run.seen.message)))
        return replace(run, seen=Observation(Outcome.OK, "place"))

    def _job(self, runtime: Runtime, changes: tuple[_Change, ...]) -> Job:
        model = self._model()
        given = {key: value for key, value in self._source.case.options.items() if key in runtime.spec.options}
        for key, value in self._options.runtime_options.items():  # these go over those of a suite's case
            given[key] = {**given.get(key, {}), **value} if isinstance(value, Mapping) else value
        options = cures.own_options(runtime.variant, given)
        for change in changes:
            model = self._fixed(change.sizes) if change.sizes else model
            if change.provider_option:
                options["provider_options"] = provider_options(options) | dict([change.provider_option])
        timeout = self._test.case.timeout or self._harness.timeout
        return Job(model, {}, runtime.variant, options, timeout=timeout, load_only=True)

    def _model(self) -> Artifact:
        def make() -> Artifact:
            built = jobs.source_model(self._source, self._harness)
            return with_sizes(self._test.id, built, self._options.sizes, self._scratch)

        return self._memo.once("model", make)

    def _fixed(self, sizes: Sizes) -> Artifact:
        return self._memo.once("fixed", lambda: with_sizes(self._test.id, self._model(), sizes, self._scratch))

    def _predict(self, job: Job, runtime: Runtime) -> Report:
        placed = runtime.spec.predictors[job.variant](job, host_for(self._test, runtime, self._harness))
        if placed["left"] and str(job.options.get("session_config", {}).get(NO_FALLBACK)) in ("1", "True"):
            return Report(
                "refused", "load", f"Nodes would be left to the CPU, which {NO_FALLBACK} forbids.", placement=placed
            )
        return Report("ok", "place", placement=placed)

    def _graph(self, job: Job, runtime: Runtime) -> list[Node]:
        beside = Runtime(DEFAULT_RUNTIME) if runtime.spec.devices else runtime  # a plugin's release is not the host's
        return graph_of(job, host_for(self._test, beside, self._harness))

    def _count_stretches(self, placed: dict[str, Any], job: Job, runtime: Runtime) -> None:
        """A provider of kernels has no partitions but the unbroken stretches of its nodes, in the graph's order."""
        left = {each["node"] for each in placed.get("left", ())}
        stretches = [is_left for is_left, _ in groupby(node.name in left for node in self._graph(job, runtime))]
        placed["providers"][placed["accelerator"]]["partitions"] = stretches.count(False)

    def _cures(self, accelerator: Accelerator, run: Run) -> Iterator[str]:
        """Each change that helps, both if that is better still, and then what would take another file."""
        if not (run.job and run.placement) or (run.ok and not _left(run)):
            return
        changes = list(self._changes(run.job, _left(run)))
        tried: list[Run] = []
        for count in range(1, len(changes) + 1):
            to_beat = [run, *tried]
            for chosen in combinations(changes, count):
                tried.append(after := self._ask(accelerator, chosen))
                if after.placement and all(_is_better(after, before) for before in to_beat):
                    flags = shlex.join(flag for change in chosen for flag in change.flags)
                    words = " and ".join(change.words for change in chosen)
                    yield f"{words}, for {describe_share(after.placement)}: {flags}"
        if any(each.ok and not _left(each) for each in tried):
            return
        # A dynamic shape hides every other objection to a node.
        sized = tried[0] if changes and changes[0].sizes and tried[0].placement else run
        with suppress(OpgoldError):  # the host's CPU may refuse a model that the compiler takes
            graph = self._graph(sized.job or run.job, run.target.runtime)
            if cure := cures.other_model(run.job.variant, run.target.device, _left(sized), graph):
                yield f"{FIX_SIZES} and {cure}" if _reasons(run) - _reasons(sized) else cure

    def _changes(self, job: Job, left: Left) -> Iterator[_Change]:
        sizes = self._memo.once("sizes", lambda: trial_sizes(self._model()))
        if flags := UserOptions(sizes=sizes).flags:
            yield _Change(FIX_SIZES, flags, sizes=sizes)
        if option := cures.option_to_try(job.variant, job.options, left):
            words, key, value = option
            yield _Change(words, (f"--option=provider_options.{key}={value}",), provider_option=(key, value))


def is_answer(outcome: Outcome, placed: Mapping[str, Any] | None) -> bool:
    """That the session fails is an answer too, if the compiler says how it had divided the model."""
    return placed is not None and outcome in (Outcome.OK, Outcome.MISPLACED, Outcome.REFUSED)


def _left(run: Run) -> Left:
    left: Left = (run.placement or {}).get("left", ())
    return left


def _reasons(run: Run) -> set[str]:
    return {each["reason"] for each in _left(run)}


def _is_better(after: Run, before: Run) -> bool:
    """Fixed sizes fold nodes away, so the share can fall although less is left, in fewer pieces."""
    if not (after.ok and after.placement and share(after.placement)):
        return False
    if not (before.ok and before.placement) or share(after.placement) > share(before.placement):
        return True
    no_more_split = (partitions_of(after.placement) or 0) <= (partitions_of(before.placement) or 0)
    return no_more_split and len(_left(after)) < len(_left(before))
