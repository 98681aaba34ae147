"""Runs one of the doctor's models through the engine, as any case is run."""

from dataclasses import replace

from opgold.devices.checkup import NotChecked
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import OpgoldError
from opgold.sources.tests import Checking, case_test
from opgold.suite.case import Case
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target

TELL_US = "Run it again. If it repeats, report it to opgold with the file below."


class Inexpressible(NotChecked):
    """opgold cannot lower the model to the runtime's format."""


def run_case(engine: Engine, case: Case, target: Target, checking: Checking = Checking.ALL, **options: object) -> Run:
    """A run that was right. Any other raises."""
    run = engine.run(case_test(replace(case, options=options), checking=checking), target)
    seen = run.seen
    if run.ok:
        return run
    if seen.outcome == Outcome.UNAVAILABLE:
        raise (Inexpressible if run.unconvertible else NotChecked)(seen.message)
    if seen.outcome == Outcome.ERROR:  # whose message has its own cure
        raise OpgoldError(seen.message)
    raise OpgoldError(
        f"The {case.name} model ended as `{seen.outcome}` in {seen.stage}: {seen.message.rstrip('.')}. Try another "
        f"release of {target.runtime.label}, or report it to its makers with the file below."
    )
