"""A run: what happened to one test on one target, before any expectation is applied."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from opgold.engine.connections import Connection
from opgold.engine.results import describe_target
from opgold.errors import BadInput, OpgoldError, Unavailable, Unconvertible
from opgold.golden.reference import Arithmetic, Golden, Reference
from opgold.sources.tests import Test, TestData
from opgold.suite.case import Refusal
from opgold.suite.outcomes import Observation, Outcome
from opgold.suite.placement import Placement
from opgold.suite.target import Setting, Target, applies
from opgold.worker.job import Job, Report, Tensors

_NOT_BEGUN = Observation(Outcome.ERROR, "load")


class Failed(OpgoldError):
    """The runtime or converter under test did not get through a job."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.message)
        self.report = report


@dataclass(frozen=True)
class Conversion:
    """What a converter did to a test's model."""

    precision: str | None = None
    halved: frozenset[str] = frozenset()  # inputs and outputs that it made float16
    details: Mapping[str, Any] = field(default_factory=dict)
    product: TestData | None = None
    made_by: str = ""  # the converter and its release
    left_out: str | None = None  # the precision that it was to lower the model to, if it lowered nothing
    unchanged: bool = False
    flaw: str | None = None  # in the product, looked for only if the runtime stopped on it
    # If the converter is under test, what ran its product, and the job that this was given.
    ran_on: Connection | None = None
    job: Job | None = None


@dataclass(frozen=True)
class Runs:
    """How often the model ran."""

    made: int = 0
    failed: int = 0


@dataclass(frozen=True, eq=False)
class Run:
    """Each stage adds its fields. Those of the stages that were not reached keep their defaults."""

    test: Test
    target: Target
    seen: Observation = _NOT_BEGUN
    connection: Connection | None = None
    data: TestData | None = None
    job: Job | None = None  # as the target was given it
    conversion: Conversion = Conversion()
    report: Report | None = None
    runs: Runs = Runs()
    passes: int = 0  # over all of its data sets and steps, which is what `repeat` counts
    parts: tuple["Run", ...] = ()  # the first run of each step or data set that was compared
    number: int = 0  # which of its session's runs it speaks of, from 0
    around: tuple[tuple[Tensors, ...], tuple[Tensors, ...]] = ((), ())  # if it failed: the inputs before and after
    rest: Test | None = None  # the data sets or steps that need another session
    golden: Golden | None = None
    golden_moved: str | None = None  # how far, if this run stored it anew
    reference: Reference | None = None
    max_error: float | None = None
    accuracy: dict[str, Any] | None = None
    timing: tuple[dict[str, Any], ...] = ()
    samples: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()
    unchecked: bool = False  # some of its outputs had nothing to be compared with
    placement_only: bool = False  # the model was not run
    predicted: bool = False  # nor did any compiler see it
    disagreement: str | None = None  # between its placement and the prediction of it
    bad_input: bool = False
    predates: bool = False
    unconvertible: bool = False  # opgold's own converter refused it, so the runtime never saw it
    log: str = ""

    @property
    def ok(self) -> bool:
        return self.seen.outcome == Outcome.OK

    @property
    def right(self) -> bool:
        """Whether this is the behaviour that the case asks for, which may be a refusal."""
        expected, seen = self.test.case.expected, self.seen
        if isinstance(expected, Refusal):
            return seen.outcome == Outcome.REFUSED and not self.predates and expected.matches(seen.stage, seen.message)
        return self.ok

    @property
    def setting(self) -> Setting:
        assert self.connection
        return self.connection.setting

    @property
    def runner(self) -> Connection:
        """What ran the model. Under a converter, that is not the target."""
        runner = self.conversion.ran_on or self.connection
        assert runner
        return runner

    @property
    def where(self) -> str:
        connection, runtime = self.connection, self.target.runtime
        version, emulated = (
            (connection.setting.version, connection.emulated) if connection else (runtime.version, False)
        )
        return describe_target(runtime.route, version, self.target.device, emulated=emulated)

    @property
    def outputs(self) -> Tensors:
        return self.as_judged(self.report.outputs) if self.report else {}

    def as_judged(self, outputs: Tensors) -> Tensors:
        """A shipped model's outputs are held against its original's golden, so they take that one's form."""
        return self.data.original.matching.restore(outputs) if self.data and self.data.original else outputs

    @property
    def placement(self) -> dict[str, Any] | None:
        return self.report.placement if self.report else None

    @property
    def wanted_placement(self) -> Placement | None:
        return next((each for each in self.test.case.placement if applies(each.on, each.requires, self.setting)), None)

    @property
    def arithmetic(self) -> Arithmetic:
        precision = (self.report and self.report.precision) or self.conversion.precision
        unquantised: tuple[str, ...] = ()
        if not precision and self.data and self.data.original:
            precision, unquantised = self.data.original.precision, self.data.original.unquantised
        runtime, facts = self.target.runtime.runner, self.runner.setting.facts
        # A contested case is there to show what ONNX leaves open, so it gets no allowance for that.
        narrow = runtime.spec.sums_in_float16(runtime.variant, facts) and not self.test.case.contested
        in_int8 = runtime.spec.weight_only_in_int8(runtime.variant, self.test.case.options)
        left = (self.placement or {}).get("left", ()) if self.report and self.report.precision else ()
        spared = () if self.conversion.precision else tuple(each["node"] for each in left if each["node"])
        in_int8 = in_int8 and not self.test.case.contested
        arithmetic = Arithmetic.of(precision, narrow)
        return replace(arithmetic, weight_only_in_int8=in_int8, spared=spared, unquantised=unquantised)

    def ended_by(self, error: Exception, stage: str) -> "Run":
        """Whatever goes wrong on the host is the harness's own failure, never the runtime's."""
        if isinstance(error, Failed):
            report = error.report
            seen = Observation(Outcome(report.status), report.stage.replace("start", "load"), str(error), report.signal)
            log = report.startup_log + report.log
            return replace(self, seen=seen, predates=report.predates, bad_input=report.bad_input, log=log)
        if isinstance(error, Unconvertible):
            return replace(self, seen=Observation(Outcome.UNAVAILABLE, "convert", str(error)), unconvertible=True)
        if isinstance(error, Unavailable):
            return replace(self, seen=Observation(Outcome.UNAVAILABLE, stage, str(error)))
        if isinstance(error, OpgoldError):
            seen = Observation(Outcome.ERROR, stage, str(error))
            return replace(self, seen=seen, bad_input=isinstance(error, BadInput))
        seen = Observation(Outcome.ERROR, stage, f"{type(error).__name__}: {error}")
        return replace(self, seen=seen, log="".join(traceback.format_exception(error)))
