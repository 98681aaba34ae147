"""Takes one test on one target through its stages."""

from dataclasses import replace

from opgold.engine import attribution, budgets, goldens, jobs, predictions
from opgold.engine.cache import Memo
from opgold.engine.connections import Connection
from opgold.engine.harness import Harness
from opgold.engine.run import Failed, Run
from opgold.engine.session import SessionRuns
from opgold.errors import DeviceLost, Unavailable
from opgold.sources.tests import Checking, Test
from opgold.suite.outcomes import Observation, Outcome
from opgold.suite.placement import misplacement
from opgold.suite.target import Target, applies
from opgold.worker.job import Job


def execute(test: Test, target: Target, harness: Harness) -> Run:
    """A stage returns a value or raises. The first one that raises, or finds fault, ends the run."""
    run = Run(test, target)
    try:
        stage = "compare"
        if harness.update_golden and test.has_stored_golden:  # also for a test that cannot run here
            run = replace(run, golden_moved=goldens.update(test, harness))

        stage = "load"
        connection = harness.connections.get(target)
        run = replace(run, connection=connection)
        require(test, connection)

        stage = "convert"
        data = harness.cache.data(test)
        run = replace(run, data=data, notes=data.notes)

        stage = "compare"
        if test.needs_golden:  # a broken one must show even where the runtime fails
            run = replace(run, golden=goldens.find(test, harness))
        else:
            goldens.start_oracle(test, harness)

        stage = "convert"
        job, conversion = jobs.make(test, target.runtime, harness)
        run = replace(run, job=job, conversion=conversion)

        stage = "run"
        report = jobs.run(job, connection, harness, turn=(test, target))
        if report.converted:  # a converter is judged by how the model that it made behaves
            report, conversion = jobs.run_converted(report, test, target, harness)
        run = replace(run, report=report, conversion=conversion, log=report.startup_log + report.log)
        session = SessionRuns(run, harness)
        if report.status != "ok":
            run = session.stopped()
            if (report.status, report.stage) == ("refused", "run"):
                goldens.doubt_inputs(run.test, report.message, harness)
            raise Failed(report)

        disagreement = predictions.disagreement(run, harness)

        stage = "compare"
        for run in session.distinct_runs():
            session.add(_compare(run, harness))
        run = replace(session.summary(), disagreement=disagreement)

        stage = "place"
        run = _place(run) if run.ok else run

        stage = "time"
        if run.ok and test.timed:
            run = budgets.hold(run, harness, lambda other, on: execute(other, on, harness))
    except Exception as error:
        if isinstance(error, DeviceLost):
            harness.connections.lose(target.device, error)
        return run.ended_by(error, stage)
    return run


def require(test: Test, connection: Connection) -> None:
    requires = test.case.requires
    if requires and not applies(None, requires, connection.setting):
        raise Unavailable(f"Needs {requires.what}.")


def prepare(test: Test, target: Target, harness: Harness) -> tuple[Job, Memo]:
    """The job that `execute` will ask for, so that the schedule can send it early."""
    memo = harness.cache.memo(test)
    require(test, harness.connections.get(target))
    if test.needs_golden:
        goldens.find(test, harness)
    return jobs.make(test, target.runtime, harness)[0], memo


def _compare(run: Run, harness: Harness) -> Run:
    test = run.test
    if test.checking == Checking.NONE:
        return replace(run, seen=Observation(Outcome.OK, "run"), notes=(*run.notes, "Its outputs were not checked."))
    golden = goldens.find(test, harness)
    if golden is None:
        answered = "It gave an answer where the right behaviour is to refuse"
        return replace(run, seen=Observation(Outcome.WRONG, "compare", answered))
    if reason := goldens.why_useless(golden, run):
        return _unchecked(run, reason)
    reference = goldens.reference(test, golden, harness)
    found = reference.examine(run.outputs, run.arithmetic, run.conversion.halved, by_oracle=goldens.is_by_oracle(run))
    found = attribution.attributed(found, run, reference, harness)
    notes = (*run.notes, *filter(None, [golden.note]), *found.notes)
    run = replace(
        run, golden=golden, reference=reference, max_error=found.max_error, accuracy=found.accuracy, notes=notes
    )
    if found.mismatches:
        message = "; ".join(map(str, found.mismatches))
        return replace(run, seen=Observation(Outcome.WRONG, "compare", message, mismatches=found.mismatches))
    if gaps := " ".join([*found.unchecked, goldens.gaps(golden)]).strip():
        return _unchecked(run, f"It ran, and is right as far as it could be checked. {gaps}")
    if run.conversion.ran_on and run.conversion.left_out:
        idle = f"It ran, and is right, but that proves nothing of {run.conversion.made_by}."
        raise Unavailable(f"{idle} Choose options, or a model, that give it something to lower.")
    return replace(run, seen=Observation(Outcome.OK, "compare"))


def _unchecked(run: Run, reason: str) -> Run:
    if run.test.checking == Checking.ALL:
        return replace(run, unchecked=True, seen=Observation(Outcome.UNAVAILABLE, "compare", reason))
    note = "It ran. Its outputs that have no known right answer were not checked."
    return replace(run, unchecked=True, seen=Observation(Outcome.OK, "compare"), notes=(*run.notes, note))


def _place(run: Run) -> Run:
    wanted, placed = run.wanted_placement, run.placement
    if wanted and placed is None and wanted.takes != "any":
        raise Unavailable(f"Its numbers are right, but {run.where} does not tell where its nodes ran.")
    if placed and (fault := misplacement(wanted, placed)):
        return replace(run, seen=Observation(Outcome.MISPLACED, "place", fault))
    if placed and (wanted or placed.get("accelerator")):
        return replace(run, seen=Observation(Outcome.OK, "place"))
    return run
