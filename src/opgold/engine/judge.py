"""Gives a run its verdict. Nothing else writes one, and nothing here has an effect."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from opgold.engine.results import Result
from opgold.engine.run import Run
from opgold.suite import advice
from opgold.suite.claims import claim_field
from opgold.suite.known import Known, Listed, fixed_in
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.target import parse_version

_RECORDED_LOG = 6000  # characters
_RECORDED_MESSAGE = 4000


@dataclass(frozen=True)
class Expected:
    """What the suite and the user's expectations file, merged, say of one test on one target."""

    known: tuple[Known, ...] = ()  # the failures that are known here
    may_predate: bool = False  # a release that is older than the model's opset is excused
    advice: str | None = None  # for a red verdict, in place of an edit to the suite
    flags: tuple[str, ...] = ()  # what a command needs in order to expect the same
    recorded: dict[str, Any] | None = None  # the change to the expectations file that this run asks for


def judge(run: Run, expected: Expected) -> Result:
    test, connection, report, seen = run.test, run.connection, run.report, run.seen
    known = _testable(expected.known, run)
    verdict, message = _verdict(run, expected)
    causes = [entry.why for entry in known if isinstance(entry, Listed) and entry.matches(seen) and entry.why]
    emulated, ran_on = bool(connection and connection.emulated), run.conversion.ran_on
    return Result(
        test.id,
        run.target.runtime.route,
        connection.setting.version if connection else run.target.runtime.version,
        run.target.device,
        stage=seen.stage,
        outcome=seen.outcome,
        verdict=verdict,
        message=_shortened(f"{test.data_set}: {message}" if test.data_set and message else message),
        signal=seen.signal,
        mismatches=list(seen.mismatches),
        advice=_advice(verdict, run, known, expected),
        notes=[*run.notes, *_of_the_product(run), *(causes if verdict == Verdict.KNOWN else ())],
        issue=test.issue,
        title=test.title,
        fixed_in=fixed_in(_testable(test.case.known, run), run.setting) if verdict == Verdict.PASS else None,
        tracks_bug=bool(test.case.known),
        claim=_claim(run),
        contested=test.case.contested,
        observed=test.case.observed and all(entry.observed for entry in known),
        emulated=emulated,
        ran_on={"runtime": ran_on.setting.label, "version": ran_on.setting.version} if ran_on else None,
        placement_only=run.placement_only,
        predicted=run.predicted,
        predates=run.predates,
        bad_input=run.bad_input,
        golden=run.golden.source if run.golden else None,
        max_error=run.max_error,
        runs=asdict(run.runs) if run.runs.made else {},
        accuracy=run.accuracy,
        placement=run.placement,
        timing=list(run.timing),
        measures=report.measures if report and not emulated else {},
        details=_details(run, expected),
        tags={**test.case.tags, **({"data_set": test.data_set} if test.data_set else {})},
        environment=connection.environment() if connection else {},
        log="" if seen.outcome in (Outcome.OK, Outcome.UNAVAILABLE) else run.log[-_RECORDED_LOG:],
        rerun=_rerun(run, expected),
        outputs=run.outputs,
        samples=list(run.samples),
    )


def _verdict(run: Run, expected: Expected) -> tuple[Verdict, str]:
    seen, known = run.seen, _testable(expected.known, run)
    if seen.outcome == Outcome.ERROR:
        return Verdict.ERROR, seen.message
    if run.unconvertible:
        return _unconverted(run, known), seen.message
    if seen.outcome == Outcome.UNAVAILABLE or (run.predates and expected.may_predate):
        return Verdict.SKIPPED, seen.message
    if run.predicted and run.ok:
        return Verdict.SKIPPED, "This is a prediction. The model was neither compiled nor run."
    if (
        run.ok
        and "inconclusive" in _conclusions(run)
        and any(entry.outcome == Outcome.SLOW for entry in expected.known)
    ):
        return Verdict.SKIPPED, "It is known to be slow, but timing was inconclusive."
    if run.right:
        certain = [entry for entry in known if not entry.sometimes]
        if (needed := max((entry.runs_to_clear for entry in certain if entry.rate), default=0)) > run.passes:
            clean = f"It is known to fail only sometimes, and was right in {run.passes} of {run.passes} runs."
            return Verdict.KNOWN, f"{clean} To be called fixed, it takes --repeat {needed}."
        return Verdict.FIXED if certain else Verdict.PASS, seen.message
    if not known:
        return Verdict.REGRESSED, seen.message
    return Verdict.KNOWN if any(entry.matches(seen) for entry in known) else Verdict.CHANGED, seen.message


def _unconverted(run: Run, known: Sequence[Known]) -> Verdict:
    """A suite or an expectations file may list it as a refusal. A case that is written for this runtime must run."""
    refused = replace(run, seen=replace(run.seen, outcome=Outcome.REFUSED))
    if refused.right:
        return Verdict.PASS
    if any(entry.matches(refused.seen) for entry in known):
        return Verdict.KNOWN
    return Verdict.ERROR if run.test.may_skip and run.test.named_runtimes else Verdict.SKIPPED


def _of_the_product(run: Run) -> list[str]:
    """The result bears the converter's name, though it may have done nothing, or the runtime after it have stopped."""
    made, runner = run.conversion, run.conversion.ran_on
    if runner and run.seen.outcome in (Outcome.REFUSED, Outcome.CRASH, Outcome.TIMEOUT):
        stopped = f"{runner.setting.label} {runner.setting.version}"
        if made.flaw:
            return [f"{stopped} stopped, but the fault is {made.made_by}'s: the converted model {made.flaw}."]
        return [f"The conversion went through. It is {stopped} that stopped."]
    if made.left_out:
        return [f"{made.made_by} lowered nothing to {made.left_out}, so nothing is allowed for that."]
    return [f"{made.made_by} left the model as it was."] * made.unchanged


def _testable(known: Sequence[Known], run: Run) -> tuple[Known, ...]:
    """That it is no longer slow cannot be said unless it was timed against every budget."""
    timed = not run.ok or _conclusions(run) == {"within"}
    return tuple(entry for entry in known if timed or entry.outcome != Outcome.SLOW)


def _conclusions(run: Run) -> set[str]:
    return {entry["conclusion"] for entry in run.timing} - {"measured"}


def _advice(verdict: Verdict, run: Run, known: tuple[Known, ...], expected: Expected) -> str:
    if verdict.green or verdict == Verdict.ERROR:
        return ""
    if expected.advice is not None:
        return expected.advice
    return advice.edit(verdict, run.seen, known, run.setting) if run.test.has_source else ""


def _claim(run: Run) -> dict[str, Any] | None:
    test, setting = run.test, run.connection.setting if run.connection else None
    name = test.id.partition("::")[2] or test.id
    return claim_field(test.suite, test.checks, name, run.target.runtime.label, setting)


def _details(run: Run, expected: Expected) -> dict[str, Any]:
    details = {**run.conversion.details, **(run.report.details if run.report else {})}
    if run.disagreement:
        details["disagreement"] = run.disagreement
    if run.golden_moved is not None:
        details |= {"golden_written": True, "golden_moved": run.golden_moved}
    return details | ({"expectation": expected.recorded} if expected.recorded else {})


def _rerun(run: Run, expected: Expected) -> str:
    """It names the release that ran, since by then another may be installed."""
    command, runtime, device = run.test.rerun, run.target.runtime, run.target.device
    if not command:
        return ""
    version = run.connection and parse_version(run.setting.version)
    if version and runtime.spec.distribution and not runtime.python:
        runtime = replace(runtime, version=str(version))
    prefix = "--opgold-" if command[0] == "pytest" else "--"
    options = [f"{prefix}runtime", str(runtime), *([] if device == "host" else [f"{prefix}device", device])]
    return shlex.join([*command, *options, *(flag.replace("--", prefix, 1) for flag in expected.flags)])


def _shortened(message: str) -> str:
    half = _RECORDED_MESSAGE // 2
    return message if len(message) <= _RECORDED_MESSAGE else f"{message[:half]} [...] {message[-half:]}"
