"""One case on one target, from its job to its observation."""

import shlex
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from onnx import TensorProto

from opgold.engine.prepared import Prepared
from opgold.engine.results import Result
from opgold.engine.stations import Station
from opgold.engine.subjects import Subject
from opgold.errors import BadInput, DeviceLost, OpgoldError, Unavailable, Unconvertible
from opgold.formats import convert
from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.reference import Arithmetic
from opgold.golden.unknown import why_unchecked
from opgold.suite.case import Refusal
from opgold.suite.outcomes import Outcome
from opgold.suite.placement import misplacement
from opgold.suite.target import Runtime, Target, applies
from opgold.worker.job import Artifact, Job, Report, Tensors

if TYPE_CHECKING:
    from opgold.engine.core import Engine

_RECORDED_LOG = 6000  # characters
_RECORDED_MESSAGE = 4000


class Attempt:
    prepared: Prepared
    station: Station

    def __init__(self, engine: "Engine", subject: Subject, target: Target) -> None:
        self.engine, self.subject, self.target = engine, subject, target
        self.job: Job | None = None
        self.ended = False  # set by whatever stops it short of being right
        self.log = ""
        self.precision: str | None = None
        self.halved: set[str] = set()  # inputs and outputs that a converter made float16
        case, runtime = subject.case, target.runtime
        device = [] if target.device == "host" else ["--device", target.device]
        self.result = Result(
            subject.id,
            runtime.label,
            runtime.version,
            target.device,
            issue=subject.suite.issue if subject.suite else None,
            title=subject.title,
            tracks_bug=bool(case.known),
            contested=case.contested,
            observed=case.observed,
            tags=dict(case.tags),
            rerun=shlex.join(["opgold", "check", subject.id, "--runtime", str(runtime), *device, *subject.flags]),
        )

    def end(self, outcome: Outcome, stage: str, message: str) -> None:
        if len(message) > _RECORDED_MESSAGE:
            message = f"{message[: _RECORDED_MESSAGE // 2]} [...] {message[-_RECORDED_MESSAGE // 2 :]}"
        self.result.outcome, self.result.stage, self.result.message = outcome, stage, message
        self.ended = True

    def end_with(self, report: Report) -> None:
        self.end(Outcome(report.status), report.stage.replace("start", "load"), report.message)
        self.result.signal, self.result.predates, self.log = (
            report.signal,
            report.predates,
            report.startup_log + report.log,
        )

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Whatever goes wrong on the host is recorded as the harness's own failure, never as the runtime's."""
        try:
            yield
        except Unconvertible as error:
            self.end(Outcome.REFUSED, "convert", str(error))
        except Unavailable as error:
            self.end(Outcome.UNAVAILABLE, name, str(error))
        except OpgoldError as error:
            self.end(Outcome.ERROR, name, str(error))
            self.result.bad_input = isinstance(error, BadInput)
            if isinstance(error, DeviceLost):
                self.engine.stations.lose(self.target.device, error)
        except Exception as error:
            self.end(Outcome.ERROR, name, f"{type(error).__name__}: {error}")
            self.log = traceback.format_exc()

    def arrive(self) -> None:
        """Reach the target, and see whether the case applies there."""
        with self.stage("load"):
            self.station = station = self.engine.stations.get(self.target)
            result, requires = self.result, self.subject.case.requires
            result.version, result.emulated = station.setting.version, station.emulated
            result.environment = station.environment()
            if not applies(None, requires, station.setting):
                raise Unavailable(f"Needs {requires.what if requires else ''}.")

    def begin(self) -> None:
        """Make the job, unless the attempt ends first."""
        if self.engine.update_golden and self.subject.uses_store:  # also for cases that cannot run here
            self._prepare()
        if not self.ended:
            self.arrive()
        if not self.ended:
            self._prepare()
        if not self.ended:
            with self.stage("convert"):
                self._make_job()

    def receive(self, report: Report) -> None:
        """Take the runtime's report through the stages that compare and place."""
        assert self.job
        with self.stage(report.stage.replace("start", "load")):
            report = self._annotated(self.target.runtime, self.job, report)
            if report.status == "ok" and report.converted:
                report = self._run_product(report)
            result = self.result
            result.placement, result.outputs = report.placement, report.outputs
            result.measures = {} if result.emulated else report.measures
            result.details |= report.details
            self.precision, self.log = report.precision or self.precision, report.startup_log + report.log
            if report.status != "ok":
                self.end_with(report)
            if (report.status, report.stage) == ("refused", "run"):
                self.prepared.doubt_inputs(report.message)
        if not self.ended:
            with self.stage("compare"):
                self._compare()
        if not self.ended:
            with self.stage("place"):
                self._place()

    @property
    def right(self) -> bool:
        expected, result = self.subject.case.expected, self.result
        if isinstance(expected, Refusal):
            refused = result.outcome == Outcome.REFUSED and not result.predates
            return refused and expected.matches(result.stage, result.message)
        return result.outcome == Outcome.OK

    @property
    def arithmetic(self) -> Arithmetic:
        runtime = self.target.runtime
        return Arithmetic(self.precision, runtime.spec.sums_in_float16(runtime.variant, self.station.setting.facts))

    @property
    def unjudged(self) -> bool:
        """It ran, but some or all of its outputs had nothing to be held against."""
        return (self.result.outcome, self.result.stage) == (Outcome.UNAVAILABLE, "compare")

    def keep_log(self) -> None:
        """A log is worth its room in the results only beside a failure."""
        if self.result.outcome not in (Outcome.OK, Outcome.UNAVAILABLE):
            self.result.log = self.log[-_RECORDED_LOG:]

    def _prepare(self) -> None:
        with self.stage("convert"):
            self.prepared = self.engine.prepared.get(self.subject, self.engine)
        if self.subject.suite and not self.ended:  # a suite's broken golden must show even where the runtime fails
            with self.stage("compare"):
                self.prepared.golden()
                if self.prepared.golden_written:
                    self.result.details["golden_written"] = True

    def _make_job(self) -> None:
        through, runtime = self.subject.case.through, self.target.runtime
        self.result.notes += self.prepared.material.notes
        if through is None:
            self.job = self._job_for(runtime, self.prepared.in_format(runtime.spec.formats))
            return
        converter = Runtime.parse(through)
        report, used = self._run_on_host(converter, self.prepared.material.model)
        self.result.details["through"] = used
        if report.converted is None:
            self.log = report.log
            raise OpgoldError(f"{used} could not make this case's model: {report.message}")
        self.precision, product = report.precision, report.converted
        self._note_product(product)
        model = convert(product, runtime.spec.formats, self._inputs, self.subject.case.options)
        self.job = self._job_for(runtime, model)

    def _note_product(self, product: Artifact) -> None:
        """A converter may have lowered the types of the model's inputs and outputs too."""
        original = self.prepared.material.model
        self.result.details |= {"model_bytes": len(original.read()), "converted_bytes": len(product.read())}
        if self.precision and product.format == "onnx":
            graph = read_onnx(product).graph
            self.halved = {
                end.name
                for end in (*graph.input, *graph.output)
                if end.type.tensor_type.elem_type == TensorProto.FLOAT16
            }

    def _job_for(self, runtime: Runtime, model: Artifact) -> Job:
        case = self.subject.case
        options = {name: value for name, value in case.options.items() if name in runtime.spec.options}
        timeout = case.timeout or self.engine.timeout
        return Job(model, self._inputs, runtime.variant, options, timeout=timeout)

    @property
    def _inputs(self) -> Tensors:
        return self._as_converted(self.prepared.material.inputs)

    def _as_converted(self, tensors: Tensors) -> Tensors:
        return {name: value.astype("float16") if name in self.halved else value for name, value in tensors.items()}

    def _run_on_host(self, runtime: Runtime, model: Artifact) -> tuple[Report, str]:
        station = self.engine.stations.get(Target(runtime))
        job = self._job_for(runtime, model)
        (report,) = station.executor.run([job])
        return self._annotated(runtime, job, report), f"{runtime.label} {station.setting.version}"

    def _run_product(self, conversion: Report) -> Report:
        """A converter is judged by how the model that it made behaves."""
        assert conversion.converted
        runtime = Runtime.parse(str(self.target.runtime.spec.runs_on))
        self.precision = conversion.precision
        self._note_product(conversion.converted)
        report, self.result.details["ran_on"] = self._run_on_host(runtime, conversion.converted)
        return replace(report, log=conversion.log + report.log)

    @staticmethod
    def _annotated(runtime: Runtime, job: Job, report: Report) -> Report:
        if runtime.spec.annotate:
            runtime.spec.annotate(job, report)
        return report

    def _compare(self) -> None:
        result = self.result
        if self.subject.time_only:
            result.outcome, result.stage = Outcome.OK, "run"
            result.notes.append("Its outputs were not checked.")
            return
        golden = self.prepared.golden()
        if golden is None:
            self.end(Outcome.WRONG, "compare", "It gave an answer where the right behaviour is to refuse")
            return
        if self.prepared.judges_itself(result.runtime, str(result.version)):
            raise Unavailable(f"It ran, but the golden is {result.target}'s own answer. Give the right outputs.")
        found = self.prepared.reference.examine(result.outputs, self.arithmetic, self.halved)
        result.golden, result.max_error = golden.source, found.max_error
        result.notes += [*filter(None, [golden.note]), *found.notes]
        if found.mismatches:
            self.end(Outcome.WRONG, "compare", "; ".join(map(str, found.mismatches)))
        elif golden.unknown or found.unchecked:
            gaps = " ".join([*found.unchecked, why_unchecked(golden.unknown)]).strip()
            raise Unavailable(f"It ran, and is right as far as it could be checked. {gaps}")
        else:
            result.outcome, result.stage = Outcome.OK, "compare"

    def _place(self) -> None:
        setting, placed = self.station.setting, self.result.placement
        expected = next(
            (each for each in self.subject.case.placement if applies(each.on, each.requires, setting)), None
        )
        if expected and placed is None and expected.takes != "any":
            raise Unavailable(f"Its numbers are right, but {self.result.target} does not tell where its nodes ran.")
        if placed and (fault := misplacement(expected, placed)):
            self.end(Outcome.MISPLACED, "place", fault)
        elif placed and (expected or placed.get("accelerator")):
            self.result.stage = "place"
